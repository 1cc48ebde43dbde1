#include "radio/medium/neighbourhood.h"

#include <algorithm>
#include <cmath>

#include "radio/medium/street_order.h"
#include "radio/vector_math.h"

namespace v2xgym {
namespace {

/// With so few vehicles it is quicker to try them all than to sort them.
constexpr int kFew = 32;
/// Wider than any surface, so that bands do not mix in the order.
constexpr double kBandPitch = 1e7;
/// More bands follow a circle more closely, in more and shorter runs.
constexpr double kBandsPerReach = 4;
/// Metres added to a reach, against rounding.
constexpr double kMargin = 1;

}  // namespace

Neighbourhood::Neighbourhood(const Surface& surface, double usualReach)
    : m_surface(surface),
      m_bands(static_cast<int>(std::ceil(surface.SeamY() * kBandsPerReach / usualReach))),
      m_bandHeight(m_bands > 0 ? surface.SeamY() / m_bands : usualReach / kBandsPerReach) {}

Neighbourhood::Neighbourhood(const Surface& surface, double usualReach, double nlosReach)
    : Neighbourhood(surface, usualReach) {
    if (nlosReach < usualReach) {
        m_streets = std::make_unique<StreetOrder>(surface, nlosReach + kMargin);
    }
}

Neighbourhood::~Neighbourhood() = default;

int Neighbourhood::BandOf(double atY) const {
    const auto band = static_cast<int>(std::floor(atY / m_bandHeight));
    return m_bands > 0 ? band % m_bands : band;
}

void Neighbourhood::SortIntoBands(std::span<const Vehicle> vehicles) {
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
    std::ranges::transform(m_keys, ids.begin(), &Key::id);
}

void Neighbourhood::Update(std::span<const Vehicle> vehicles) {
    m_count = static_cast<int>(std::ranges::count_if(vehicles, &Vehicle::Present));
    const size_t size = m_count + kLanes;
    for (auto* column : {&ids, &eastWestStreet, &northSouthStreet}) {
        column->resize(size);
    }
    for (auto* column : {&x, &y, &antennaHeight}) {
        column->resize(size);
    }
    if (m_streets) {
        m_streets->Sort(vehicles, ids);
    } else {
        SortIntoBands(vehicles);
    }
    m_places.resize(vehicles.size());
    for (int place = 0; place < m_count; ++place) {
        const Vehicle& vehicle = vehicles[ids[place]];
        m_places[ids[place]] = place;
        x[place] = static_cast<float>(vehicle.x);
        y[place] = static_cast<float>(vehicle.y);
        antennaHeight[place] = vehicle.antennaHeight;
        eastWestStreet[place] = vehicle.eastWestStreet;
        northSouthStreet[place] = vehicle.northSouthStreet;
    }
    const auto extent = [this](const std::vector<float>& column, double seam) {
        const auto [low, high] = std::ranges::minmax(std::span(column).first(std::max(1, Count())));
        return seam > 0 ? std::min<double>(high - low, seam / 2) : high - low;
    };
    m_diameter = Offset{extent(x, m_surface.SeamX()), extent(y, m_surface.SeamY())}.Length();
}

std::span<const Neighbourhood::Run> Neighbourhood::Around(const Vehicle& vehicle, double reach) {
    m_runs.clear();
    if (Count() <= kFew) {
        m_runs.push_back({0, Count()});
        return m_runs;
    }
    reach += kMargin;
    if (m_streets) {
        m_streets->Around(vehicle, reach, m_runs);
        return m_runs;
    }
    const auto lowest = static_cast<int>(std::floor((vehicle.y - reach) / m_bandHeight));
    const auto highest = static_cast<int>(std::floor((vehicle.y + reach) / m_bandHeight));
    if (m_bands > 0 && highest - lowest >= m_bands) {
        for (int band = 0; band < m_bands; ++band) {
            AddRuns(band, vehicle.x, reach);
        }
        return m_runs;
    }
    for (int band = lowest; band <= highest; ++band) {
        const double bottom = band * m_bandHeight;
        const double across = std::clamp(vehicle.y, bottom, bottom + m_bandHeight) - vehicle.y;
        const double along = std::sqrt(std::max(0.0, (reach * reach) - (across * across)));
        AddRuns(m_bands > 0 ? (band + m_bands) % m_bands : band, vehicle.x, along);
    }
    return m_runs;
}

void Neighbourhood::AddRuns(int band, double atX, double reach) {
    const double seam = m_surface.SeamX();
    if (seam > 0 && 2 * reach >= seam) {
        AddRun(band, -1, seam + 1);
        return;
    }
    AddRun(band, atX - reach, atX + reach);
    if (seam > 0 && (atX < reach || atX + reach > seam)) {
        const double image = atX < reach ? atX + seam : atX - seam;
        AddRun(band, image - reach, image + reach);
    }
}

void Neighbourhood::AddRun(int band, double fromX, double toX) {
    const double from = (kBandPitch * band) + fromX;
    const double to = (kBandPitch * band) + toX;
    const auto placeOf = [&](double order) {
        return static_cast<int>(std::ranges::lower_bound(m_keys, order, {}, &Key::order) -
                                m_keys.begin());
    };
    if (to < m_keys.front().order || from > m_keys.back().order) {
        return;  // the usual case beside a straight road
    }
    const int first = placeOf(from);
    if (const int count = placeOf(to) - first; count > 0) {
        m_runs.push_back({first, count});
    }
}

}  // namespace v2xgym
