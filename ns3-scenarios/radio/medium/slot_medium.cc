#include "radio/medium/slot_medium.h"

#include <algorithm>
#include <cmath>

#include "radio/vector_math.h"

namespace v2xgym {
namespace {

struct Sender {
    int32_t id;
    float x;
    float y;
    float cutoff;
    Seam seamX;
    Seam seamY;
};

V2XGYM_VECTORISED void Measure(Sender sender, int receivers, const int32_t* ids, const float* x,
                               const float* y, const Outcome* listening, int32_t* receiver,
                               float* distance, Outcome* outcome) {
    const int count = Padded(receivers);
#pragma omp simd
    for (int i = 0; i < count; ++i) {
        const float dx = sender.seamX.Shortest(x[i] - sender.x);
        const float dy = sender.seamY.Shortest(y[i] - sender.y);
        const float metres = std::sqrt((dx * dx) + (dy * dy));
        const Outcome ready = listening[i];
        Outcome link = metres <= sender.cutoff ? ready : kNoLink;
        link = ids[i] == sender.id ? kNoLink : link;
        receiver[i] = ids[i];
        distance[i] = Min(metres, sender.cutoff);
        outcome[i] = i < receivers ? link : kNoLink;
    }
}

V2XGYM_VECTORISED void DropFarNlos(const Vehicle& shared, float nlosCutoff, int count,
                                   const int32_t* eastWest, const int32_t* northSouth,
                                   const float* distance, Outcome* outcome) {
    const Vehicle sender = shared;
#pragma omp simd
    for (int i = 0; i < count; ++i) {
        const Outcome link = outcome[i];
        const Outcome ifNlos = distance[i] <= nlosCutoff ? link : kNoLink;
        outcome[i] = ShareStreet(sender, eastWest[i], northSouth[i]) ? link : ifNlos;
    }
}

}  // namespace

SlotMedium::SlotMedium(const MediumConfig& config, const Mobility& mobility)
    : m_config(config),
      m_mobility(mobility),
      // `ideal` knows no buildings.
      m_nlosCutoff(config.fidelity == Fidelity::kIdeal ? kMaxCutoff
                                                       : config.propagation.nlosCutoff),
      m_near(mobility.GetSurface(), config.propagation.cutoff, m_nlosCutoff) {
    m_near.Update(mobility.Vehicles());
}

void SlotMedium::Send(int64_t slot, std::span<const Transmission> transmissions) {
    const int places = m_near.Count() + kLanes;
    m_energy.assign(static_cast<size_t>(m_config.band.subchannels) * places, 0);
    m_listening.assign(places, kDelivered);
    for (const Transmission& transmission : transmissions) {
        m_listening[m_near.Places()[transmission.sender]] = kHalfDuplex;
    }

    m_fans.clear();
    size_t links = 0;
    size_t signals = 0;
    for (const Transmission& transmission : transmissions) {
        for (const auto run : m_near.Around(m_mobility.Vehicles()[transmission.sender],
                                            m_config.propagation.cutoff)) {
            const Fan fan{&transmission, run.first, Padded(run.count), links, signals};
            links += fan.count;
            signals += static_cast<size_t>(fan.count) * transmission.format->width;
            CheckLoad(signals);
            LayOut(fan, run.count);
            m_fans.push_back(fan);
        }
    }

    m_report.listeners = std::span(m_near.ids).first(m_near.Count());
    m_report.places = m_near.Places();
    m_report.energyMw = m_energy.data();
    m_report.energyStride = places;
    m_report.receptions.clear();
    // A sender is in its own neighbourhood, so every transmission has a fan.
    for (size_t first = 0, index = 0; index < m_fans.size(); ++index) {
        const Fan& fan = m_fans[index];
        if (index + 1 == m_fans.size() || m_fans[index + 1].transmission != fan.transmission) {
            m_report.receptions.push_back(m_links.View(first, fan.link + fan.count - first));
            first = fan.link + fan.count;
        }
    }
    Resolve({slot, transmissions, m_fans, signals});
}

void SlotMedium::LayOut(const Fan& fan, int receivers) {
    if (const size_t size = fan.link + fan.count; size > m_links.receivers.size()) {
        m_links.receivers.resize(size);
        m_links.outcome.resize(size);
        for (auto* column :
             {&m_links.distance, &m_links.sinr, &m_links.signalledMw, &m_links.dataSinr}) {
            column->resize(size);
        }
    }
    const int id = fan.transmission->sender;
    const int own = m_near.Places()[id];
    const Surface& surface = m_mobility.GetSurface();
    Measure({id, m_near.x[own], m_near.y[own], static_cast<float>(m_config.propagation.cutoff),
             Seam(surface.SeamX()), Seam(surface.SeamY())},
            receivers, &m_near.ids[fan.place], &m_near.x[fan.place], &m_near.y[fan.place],
            &m_listening[fan.place], &m_links.receivers[fan.link], &m_links.distance[fan.link],
            &m_links.outcome[fan.link]);
    if (m_nlosCutoff < m_config.propagation.cutoff) {
        DropFarNlos(m_mobility.Vehicles()[id], static_cast<float>(m_nlosCutoff), fan.count,
                    &m_near.eastWestStreet[fan.place], &m_near.northSouthStreet[fan.place],
                    &m_links.distance[fan.link], &m_links.outcome[fan.link]);
    }
}

}  // namespace v2xgym
