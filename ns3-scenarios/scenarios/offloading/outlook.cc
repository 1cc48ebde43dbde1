#include "scenarios/offloading/outlook.h"

#include <algorithm>
#include <span>
#include <utility>

namespace v2xgym {
namespace {

/// A unit with more is hopelessly overloaded, and following them all would be slow.
constexpr size_t kMostUploads = 64;
/// Rates are drawn towards 0 while the time behind them is short.
constexpr double kPriorSeconds = 0.5;

/// How much of the others' airtime passes before an upload of this length ends.
double Shared(std::span<const Upload> uploads, double airtime) {
    double sum = 0;
    for (const Upload& other : uploads) {
        sum += std::min(airtime, other.airtime);
    }
    return sum;
}

/// Shares the seconds equally, and passes on what a short upload does not need.
void Serve(std::span<Upload> uploads, double seconds) {
    for (auto sharing = static_cast<double>(uploads.size()); Upload& upload : uploads) {
        const double taken = std::min(upload.airtime, seconds / sharing--);
        upload.airtime -= taken;
        seconds -= taken;
    }
}

}  // namespace

void Outlook::Advance(double now) {
    const double elapsed = now - std::exchange(m_now, now);
    if (elapsed == 0) {
        return;
    }
    for (std::vector<Upload>& uploads : m_uploads) {
        Serve(uploads, elapsed);
    }
    for (std::vector<Arrival>& arrivals : m_relayed) {
        std::erase_if(arrivals, [now](const Arrival& arrival) { return arrival.at <= now; });
    }
}

void Outlook::Begin(double now, const Upload& upload) {
    Advance(now);
    if (std::vector<Upload>& uploads = m_uploads[upload.unit]; uploads.size() < kMostUploads) {
        uploads.insert(std::ranges::upper_bound(uploads, upload.airtime, {}, &Upload::airtime),
                       upload);
    }
}

void Outlook::End(double now, int task, int unit, bool arrived) {
    Advance(now);
    std::vector<Upload>& uploads = m_uploads[unit];
    const auto ended = std::ranges::find(uploads, task, &Upload::task);
    if (ended == uploads.end()) {
        return;
    }
    const Upload upload = *ended;
    uploads.erase(ended);
    if (arrived) {
        m_relayed[upload.server].push_back({m_now + upload.relay, upload.work});
        for (Upload& other : uploads) {  // if it was early, that was at their expense
            other.airtime += upload.airtime / static_cast<double>(uploads.size());
        }
    }
}

std::vector<Outlook::Arrival> Outlook::ArrivalsBeside(const Upload& added) const {
    std::vector<Arrival> arrivals;
    for (const Arrival& arrival : m_relayed[added.server]) {
        arrivals.push_back({arrival.at - m_now, arrival.work});
    }
    for (const std::vector<Upload>& uploads : m_uploads) {
        for (const Upload& upload : uploads) {
            if (upload.server == added.server) {
                const double slowed =
                    upload.unit == added.unit ? std::min(upload.airtime, added.airtime) : 0;
                arrivals.push_back(
                    {Shared(uploads, upload.airtime) + slowed + upload.relay, upload.work});
            }
        }
    }
    std::ranges::sort(arrivals, {}, &Arrival::at);
    return arrivals;
}

Prospect Outlook::Weigh(double now, const Upload& upload, double busy) {
    Advance(now);
    Prospect prospect{};
    prospect.unitRate = m_sent[upload.unit] / (now + kPriorSeconds);
    prospect.serverRate = m_taken[upload.server] / (now + kPriorSeconds);
    prospect.uploadsDelayed = Shared(m_uploads[upload.unit], upload.airtime);
    const double arrival = upload.airtime + prospect.uploadsDelayed + upload.relay;
    const std::vector<Arrival> arrivals = ArrivalsBeside(upload);
    auto next = arrivals.begin();
    for (; next != arrivals.end() && next->at < arrival; ++next) {
        busy = std::max(busy, next->at) + next->work;
    }
    prospect.wait = std::max(0.0, busy - arrival);
    prospect.seconds = arrival + prospect.wait + upload.work;
    for (double busier = prospect.seconds; next != arrivals.end(); ++next) {
        busy = std::max(busy, next->at) + next->work;
        busier = std::max(busier, next->at) + next->work;
        prospect.tasksDelayed += busier - busy;
    }
    return prospect;
}

}  // namespace v2xgym
