#include "radio/medium/neighbourhood.h"

#include <algorithm>
#include <cmath>

#include "radio/vector_math.h"

namespace v2xgym {
namespace {

/// With so few vehicles it is quicker to try them all than to sort them.
constexpr int kFew = 32;
/// Wider than any surface, so that bands do not mix in the order.
constexpr double kBandPitch = 1e7;

}  // namespace

Neighbourhood::Neighbourhood(const Surface& surface, double reach)
    : m_surface(surface),
      m_reach(reach + 1),  // a margin for rounding
      m_bands(surface.SeamY() > 0 ? std::max(1, static_cast<int>(surface.SeamY() / m_reach)) : 0),
      m_bandHeight(m_bands > 0 ? surface.SeamY() / m_bands : m_reach) {}

int Neighbourhood::BandOf(double atY) const {
    const auto band = static_cast<int>(std::floor(atY / m_bandHeight));
    return m_bands > 0 ? band % m_bands : band;
}

void Neighbourhood::Update(std::span<const Vehicle> vehicles) {
    m_keys.clear();
    for (int id = 0; const Vehicle& vehicle : vehicles) {
        if (vehicle.Present()) {
            m_keys.push_back({(kBandPitch * BandOf(vehicle.y)) + vehicle.x, id});
        }
        ++id;
    }
    if (Count() > kFew) {
        std::ranges::sort(m_keys);
    }

    const size_t size = m_keys.size() + kLanes;
    for (auto* column : {&ids, &eastWestStreet, &northSouthStreet}) {
        column->resize(size);
    }
    for (auto* column : {&x, &y, &antennaHeight}) {
        column->resize(size);
    }
    m_places.resize(vehicles.size());
    for (int place = 0; const Key& key : m_keys) {
        const Vehicle& vehicle = vehicles[key.id];
        m_places[key.id] = place;
        ids[place] = key.id;
        x[place] = static_cast<float>(vehicle.x);
        y[place] = static_cast<float>(vehicle.y);
        antennaHeight[place] = vehicle.antennaHeight;
        eastWestStreet[place] = vehicle.eastWestStreet;
        northSouthStreet[place] = vehicle.northSouthStreet;
        ++place;
    }
}

std::span<const Neighbourhood::Run> Neighbourhood::Around(const Vehicle& vehicle) {
    m_runs.clear();
    if (Count() <= kFew) {
        m_runs.push_back({0, Count()});
        return m_runs;
    }
    const int lowest = BandOf(vehicle.y) - 1;
    for (int step = 0; step < (m_bands > 0 ? std::min(3, m_bands) : 3); ++step) {
        AddRuns(m_bands > 0 ? (lowest + step + m_bands) % m_bands : lowest + step, vehicle.x);
    }
    return m_runs;
}

void Neighbourhood::AddRuns(int band, double atX) {
    const double seam = m_surface.SeamX();
    if (seam > 0 && 2 * m_reach >= seam) {
        AddRun(band, -1, seam + 1);
        return;
    }
    AddRun(band, atX - m_reach, atX + m_reach);
    if (seam > 0 && (atX < m_reach || atX + m_reach > seam)) {
        const double image = atX < m_reach ? atX + seam : atX - seam;
        AddRun(band, image - m_reach, image + m_reach);
    }
}

void Neighbourhood::AddRun(int band, double fromX, double toX) {
    const auto placeOf = [&](double atX) {
        const auto key =
            std::ranges::lower_bound(m_keys, (kBandPitch * band) + atX, {}, &Key::order);
        return static_cast<int>(key - m_keys.begin());
    };
    const int first = placeOf(fromX);
    if (const int count = placeOf(toX) - first; count > 0) {
        m_runs.push_back({first, count});
    }
}

}  // namespace v2xgym
