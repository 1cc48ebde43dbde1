#include "radio/access/wifi/contention.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "radio/access/events.h"
#include "radio/vector_math.h"

namespace v2xgym {
namespace {

/// A station needs so long to detect a frame; one that starts sooner after another collides.
constexpr int64_t kDetectNs = 4000;
/// ns-3 detects a preamble from 4 dB.
constexpr double kDetectSinr = 2.512;
/// Association takes two short frames after the scan.
constexpr int64_t kHandshakeNs = 1'000'000;

/// The whole metres within which the loss to an antenna of that height is at most `lossDb`.
double MetresFor(const AccessPlan& plan, const Radio& radio, double height, double lossDb) {
    double range = 0;
    for (int step = 1 << 20; step > 0; step /= 2) {
        range +=
            radio.PathLossDb(range + step, height, plan.environmentHeight) <= lossDb ? step : 0;
    }
    return range;
}

}  // namespace

Contention::Contention(const AccessPlan& plan, int site, uint64_t seed, Receiver receiver)
    : m_plan(plan),
      m_radio(plan.RadioAt(site)),
      m_format(WifiFormatOf(plan.sites[site].technology)),
      m_seed(seed),
      m_random(seed, "contention", site),
      m_receiver(std::move(receiver)),
      m_siteMw(FromDb(m_radio.siteDbm)),
      m_vehicleMw(FromDb(plan.vehicleDbm)),
      m_senseMw(FromDb(m_format.senseDbm)),
      m_senseRange(
          MetresFor(plan, m_radio, kVehicleAntennaHeight, plan.vehicleDbm - m_format.senseDbm)),
      m_reach(1 + MetresFor(plan, m_radio, m_radio.siteHeight,
                            std::max(plan.vehicleDbm, m_radio.siteDbm) + m_radio.siteGainDb +
                                (kLargestShadow * plan.shadowingDb) - m_format.senseDbm)) {}

Contention::Station& Contention::SiteStation(int site) {
    const auto [found, isNew] = m_stations.try_emplace(-1 - site);
    Station& station = found->second;
    if (isNew) {
        station.site = site;
        station.isSite = true;
        station.x = m_plan.sites[site].x;
        station.y = m_plan.sites[site].y;
    }
    return station;
}

void Contention::Join(int vehicle, int site) {
    Station& station = m_stations[vehicle];
    station.site = site;
    station.snrKnown[kUp] = false;
    station.joinedNs = NowNs() + (m_format.scanNs > 0 ? m_format.scanNs + kHandshakeNs : 0);
}

void Contention::Leave(int vehicle) {
    Station& leaver = m_stations.at(vehicle);
    for (Station* station : {&leaver, &SiteStation(std::exchange(leaver.site, kNoSite))}) {
        // What is on the air stays at the front, and is dropped when it has failed.
        std::deque<Queued>& queue = station->queue;
        const auto its = [vehicle](const Queued& item) { return item.message.vehicle == vehicle; };
        if (station->sending && its(queue.front())) {
            queue.front().message.site = kNoSite;
        }
        queue.erase(std::remove_if(queue.begin() + (station->sending ? 1 : 0), queue.end(), its),
                    queue.end());
    }
}

void Contention::Forget(int vehicle) {
    if (const auto station = m_stations.find(vehicle); station != m_stations.end()) {
        station->second.retries = 0;
        station->second.snrKnown = {};
    }
}

void Contention::Place(int vehicle, const Vehicle& place, double gainDb) {
    Station& station = m_stations.at(vehicle);
    station.x = place.x;
    station.y = place.y;
    station.gains.clear();
    const std::array snrDb = m_plan.SnrDb(station.site, gainDb);
    std::ranges::transform(snrDb, station.rates.begin(),
                           [this](double db) { return m_format.RateFor(db); });
    std::ranges::transform(snrDb, station.snr.begin(), FromDb);
}

void Contention::Send(const Message& message) {
    const int64_t now = NowNs();
    Station& vehicle = m_stations.at(message.vehicle);
    Station& sender = message.direction == kUp ? vehicle : SiteStation(message.site);
    if (now < vehicle.joinedNs ||
        (!m_plan.reliable && sender.queue.size() >= WifiFormat::kQueuePackets)) {
        return;
    }
    sender.queue.push_back({message, now});
    if (!sender.contending && !sender.sending) {
        Contend(sender, now);
        sender.backoff = 0;
        if (sender.countFromNs > now + m_format.AifsNs()) {  // it found the channel busy
            DrawBackoff(sender);
        }
        Await();
    }
}

double Contention::Gain(int site, const Station& station) const {
    const size_t index = site / WifiFormat::kChannels;
    if (station.gains.size() <= index) {
        station.gains.resize(index + 1);
    }
    double& gain = station.gains[index];
    if (gain == 0) {
        gain = FromDb(m_plan.GainDb(m_seed, site, {.x = station.x, .y = station.y}));
    }
    return gain;
}

double Contention::PowerMw(const Station& from, const Station& to) const {
    if (from.isSite) {
        return m_siteMw * Gain(from.site, to);
    }
    if (to.isSite) {
        return m_vehicleMw * Gain(to.site, from);
    }
    const double distance = Offset{from.x - to.x, from.y - to.y}.Length();
    return m_vehicleMw *
           FromDb(-m_radio.PathLossDb(distance, kVehicleAntennaHeight, m_plan.environmentHeight) -
                  m_plan.BuildingLossDb(m_radio, {from.x, from.y}, kVehicleAntennaHeight,
                                        {to.x, to.y}));
}

inline bool Contention::Hears(const Station& from, const Station& to) const {
    const double square = ((from.x - to.x) * (from.x - to.x)) + ((from.y - to.y) * (from.y - to.y));
    if (square > m_reach * m_reach) {
        return false;
    }
    if (!from.isSite && !to.isSite && (square > m_senseRange * m_senseRange || !m_plan.buildings)) {
        return square <= m_senseRange * m_senseRange;
    }
    return &from == &to || PowerMw(from, to) >= m_senseMw;
}

void Contention::Contend(Station& station, int64_t earliestNs) {
    station.countFromNs = earliestNs;
    for (const Frame& frame : m_frames) {
        const int64_t freeNs = frame.reservedNs + m_format.AifsNs();
        if (freeNs > station.countFromNs && frame.from != &station && Hears(*frame.from, station)) {
            station.countFromNs = freeNs;
        }
    }
    station.contending = true;
    m_contenders.push_back(&station);
}

void Contention::DrawBackoff(Station& station) {
    const int window = ((WifiFormat::kLeastWindow + 1) << station.retries) - 1;
    station.backoff = m_random.Between(0, std::min(window, WifiFormat::kLargestWindow));
}

void Contention::Await() {
    int64_t first = std::numeric_limits<int64_t>::max();
    for (const Station* station : m_contenders) {
        first = std::min(first, TurnNs(*station));
    }
    if (!m_contenders.empty() && (m_awaitedNs < 0 || first < m_awaitedNs)) {
        m_awaitedNs = first;
        After(first - NowNs(), [this, first] { TakeTurns(first); });
    }
}

void Contention::TakeTurns(int64_t now) {
    if (now != m_awaitedNs) {
        return;
    }
    m_awaitedNs = -1;
    m_starters.clear();
    std::erase_if(m_contenders, [this, now](Station* station) {
        station->contending = TurnNs(*station) >= now + kDetectNs;
        if (!station->contending && Tidy(*station, now)) {
            m_starters.push_back(station);
        }
        return !station->contending;
    });
    ForgetFrames(now);
    for (Station* sender : m_starters) {
        Start(*sender, now);
    }
    Await();
}

void Contention::ForgetFrames(int64_t now) {
    // They are in the order of their start, though an acknowledgement is listed a SIFS early.
    const auto oldest =
        std::ranges::find_if(m_frames, [=](const Frame& f) { return f.endNs >= now; });
    const int64_t sinceNs = oldest == m_frames.end() ? now : oldest->startNs;
    const int64_t pastNs = std::min(sinceNs - m_format.sifsNs, now - m_format.AifsNs());
    std::erase_if(m_frames, [=](const Frame& frame) { return frame.reservedNs < pastNs; });
}

bool Contention::Tidy(Station& station, int64_t now) const {
    while (!m_plan.reliable && !station.queue.empty() &&
           now - station.queue.front().sinceNs > WifiFormat::kQueueLifetimeNs) {
        station.queue.pop_front();
    }
    return !station.queue.empty();
}

void Contention::Start(Station& sender, int64_t now) {
    const Queued& item = sender.queue.front();
    const Message& message = item.message;
    const Station& vehicle = sender.isSite ? m_stations.at(message.vehicle) : sender;
    const int rate = vehicle.snrKnown[message.direction] ? vehicle.rates[message.direction] : 0;
    const int64_t endNs = now + m_format.DataNs(rate, message.PayloadOf(item.packet));
    Frame frame{&sender, now, endNs, endNs + m_format.sifsNs + m_format.AckNs(rate)};
    if (const Station& to = sender.isSite ? vehicle : SiteStation(message.site);
        !LocksOn(frame, to)) {
        frame.missedBy = &to;
    }
    sender.sending = true;
    Occupy(frame);
    After(endNs - now, [this, &sender, frame, rate] { Finish(sender, frame, rate); });
}

bool Contention::LocksOn(const Frame& frame, const Station& to) const {
    double interferenceMw = 0;
    for (const Frame& other : m_frames) {
        if (other.startNs >= frame.startNs || other.endNs <= frame.startNs) {
            continue;
        }
        if (other.from == &to) {
            return false;
        }
        const double powerMw = PowerMw(*other.from, to);
        if (powerMw >= m_senseMw && other.missedBy != &to) {
            return false;  // it has locked on to the earlier frame
        }
        interferenceMw += powerMw;
    }
    return PowerMw(*frame.from, to) >= std::max(m_senseMw, kDetectSinr * interferenceMw);
}

void Contention::Occupy(const Frame& frame) {
    for (Station* station : m_contenders) {
        if (TurnNs(*station) >= frame.startNs + kDetectNs && Hears(*frame.from, *station)) {
            if (const int64_t idleNs = frame.startNs - station->countFromNs; idleNs >= 0) {
                // EDCA also counts the slot in which the channel turns busy.
                station->backoff =
                    std::max(0, station->backoff - 1 - static_cast<int>(idleNs / m_format.slotNs));
            }
            station->countFromNs =
                std::max(station->countFromNs, frame.reservedNs + m_format.AifsNs());
        }
    }
    m_frames.push_back(frame);
}

void Contention::Finish(Station& sender, const Frame& frame, int rate) {
    Queued& item = sender.queue.front();
    const Message message = item.message;
    bool decoded = false;
    if (message.site != kNoSite) {
        const Station& to =
            sender.isSite ? m_stations.at(message.vehicle) : SiteStation(message.site);
        decoded = Decodes(frame, to, rate, message.PayloadOf(item.packet));
        if (decoded) {
            Occupy({&to, frame.endNs + m_format.sifsNs, frame.reservedNs, frame.reservedNs});
        }
    }
    sender.attempts = decoded ? 0 : (sender.attempts + 1) % WifiFormat::kMaxAttempts;
    sender.retries = decoded ? 0 : (sender.retries + 1) % (WifiFormat::kMaxAttempts + 1);
    if (sender.attempts == 0) {
        (sender.isSite ? m_stations.at(message.vehicle) : sender).snrKnown[message.direction] =
            decoded;
    }
    const bool whole = decoded && ++item.packet == message.Packets();
    const bool givenUp = !decoded && sender.attempts == 0 && !m_plan.reliable;
    if (whole || givenUp || message.site == kNoSite) {
        sender.queue.pop_front();
    }
    sender.sending = false;
    if (!sender.queue.empty()) {
        const int64_t timeoutNs = m_format.sifsNs + m_format.slotNs + m_format.PreambleNs();
        Contend(sender, (decoded ? frame.reservedNs : frame.endNs + timeoutNs) + m_format.AifsNs());
        DrawBackoff(sender);
        Await();
    }
    if (whole) {
        m_receiver(message);
    }
}

bool Contention::Decodes(const Frame& frame, const Station& to, int rate, int payloadBytes) {
    if (frame.missedBy != nullptr) {
        return false;
    }
    const double signalMw = PowerMw(*frame.from, to);
    m_changes.clear();
    for (const Frame& other : m_frames) {
        if (other.from == frame.from || other.endNs <= frame.startNs ||
            other.startNs >= frame.endNs) {
            continue;
        }
        if (other.from == &to) {
            return false;
        }
        const double interference = PowerMw(*other.from, to) / signalMw;
        m_changes.emplace_back(std::max(other.startNs, frame.startNs), interference);
        m_changes.emplace_back(std::min(other.endNs, frame.endNs), -interference);
    }
    m_changes.emplace_back(frame.endNs, 0);
    std::ranges::sort(m_changes);

    // As in ns-3, each part of the frame in which the SINR is constant must succeed.
    double disturbance = 1 / (to.isSite ? frame.from->snr[kUp] : to.snr[kDown]);  // over the signal
    double chance = 1;
    for (int64_t sinceNs = frame.startNs; const auto& [atNs, change] : m_changes) {
        if (atNs > sinceNs && chance > 0) {
            const double part = static_cast<double>(atNs - sinceNs) /
                                static_cast<double>(frame.endNs - frame.startNs);
            chance *=
                std::pow(WifiFormat::SuccessChance(rate, payloadBytes, 1 / disturbance), part);
        }
        sinceNs = atNs;
        disturbance += change;
    }
    return m_random.Chance(chance);
}

}  // namespace v2xgym
