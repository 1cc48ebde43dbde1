#include "scenarios/offloading/views.h"

#include <algorithm>
#include <initializer_list>

namespace v2xgym {
namespace {

constexpr int kTaskValues = 6;
constexpr int kOptionValues = 11;

class Writer {
  public:
    explicit Writer(std::span<float> values) : m_out(values.begin()) {}

    void Put(std::initializer_list<double> values) {
        for (const double value : values) {
            *m_out++ = std::clamp(static_cast<float>(value), 0.0F, kHighestObservation);
        }
    }

  private:
    std::span<float>::iterator m_out;
};

void WriteUnits(const Roadside& roadside, const Edge& edge, const Task& task, Writer& out) {
    const double reachable = task.unit == kNoSite ? 0 : 1;
    for (int step = 0; step < roadside.Units(); ++step) {
        const int unit = (std::max(task.unit, 0) + step) % roadside.Units();
        const double uploaders = edge.UploadersAt(unit);
        out.Put({reachable * (1 - (edge.ServerBacklog(unit) / 2)),
                 reachable * (1 - (uploaders / roadside.subchannels))});
    }
}

void WriteOptions(const Edge& edge, const Task& task, const Forecast& forecast, Writer& out) {
    const Caches& caches = edge.GetCaches();
    out.Put({1, 1, forecast.local, 0, 0, 0, 0, 0, 0, 0, 0});
    for (const Offer& offer : forecast.offers) {
        if (!offer.accepted) {
            out.Put({0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0});
            continue;
        }
        const double upload = offer.bits / forecast.rate;
        const bool stores = !offer.cached && task.content != kNoContent;
        out.Put({1, 0, offer.seconds, upload, upload * edge.UploadersAt(task.unit) / 4,
                 edge.ServerBacklog(offer.server), offer.cached ? 1.0 : 0.0, offer.relay,
                 stores ? 10 * caches.Popularity(task.content) : 0,
                 stores ? 10 * caches.Popularity(caches.Victim(offer.server)) : 0,
                 edge.UploadersAt(offer.server) / 4.0});
    }
}

}  // namespace

int ViewSize(View view, const Roadside& roadside) {
    if (view == View::kOptions) {
        return kOptionValues * (1 + roadside.choices);
    }
    return (2 * roadside.Units()) + (view == View::kExtended ? kTaskValues : 0);
}

void WriteView(View view, const Roadside& roadside, const Edge& edge, int index,
               std::span<float> values) {
    const Task& task = edge.Tasks()[index];
    Writer out(values);
    if (view == View::kOptions) {
        WriteOptions(edge, task, edge.Foresee(index), out);
        return;
    }
    WriteUnits(roadside, edge, task, out);
    if (view == View::kExtended) {
        const Forecast forecast = edge.Foresee(index);
        out.Put({task.bits / 4e6, task.gcycles,
                 forecast.offers[0].accepted ? forecast.rate / 50e6 : 0, forecast.processorBacklog,
                 forecast.uplinkBacklog, 1 - (index / static_cast<double>(edge.Tasks().size()))});
    }
}

}  // namespace v2xgym
