#include "scenarios/network_selection/users.h"

#include <utility>

#include "radio/access/events.h"

namespace v2xgym {

Users::Config::Config(Settings& settings, Interface& interface)
    : road(settings),
      population(settings.Integer(
          "population", 0, {-1, 1e9}, "",
          "Seed of the vehicles' places, speeds and classes; -1 for new ones each episode")),
      networks(settings, road),
      services(settings, interface) {
    if (interface.fidelity == Fidelity::kFull) {
        networks.plan.RequireRoomAtFull(road.vehicles);
    }
}

Users::Users(const Config& config, const Episode& episode, bool wantsAirtime)
    : m_config(config),
      m_random(episode.seed, "networks"),
      m_mobility(config.road.Build(config.PopulationSeed(episode.seed))),
      m_links(config.road.vehicles, kNoSite) {
    Random classes(config.PopulationSeed(episode.seed), "classes");
    for (int vehicle = 0; vehicle < config.road.vehicles; ++vehicle) {
        m_classes.push_back(classes.Below(kClasses));
        m_choices.push_back(m_random.Below(kNetworks));
    }
    if (config.services.fidelity != Fidelity::kIdeal) {
        m_services = std::make_unique<Services>(config.services, config.networks.plan, *m_mobility,
                                                m_classes, episode);
    }
    if (wantsAirtime) {
        m_airtime = std::make_unique<Airtime>(config.networks.plan, *m_mobility,
                                              config.services.load, episode.seed);
    }
}

bool Users::Choose(int vehicle, int network) {
    const bool changed = std::exchange(m_choices[vehicle], network) != network;
    Link(vehicle, true);
    return changed;
}

void Users::Link(int vehicle, bool atItsTurn) {
    const int choice = m_choices[vehicle];
    const bool covered =
        m_config.networks.plan.sites[choice].Covers(m_mobility->Vehicles()[vehicle]);
    const int link = covered ? choice : kNoSite;
    const int left = std::exchange(m_links[vehicle], link);
    if (left != kNoSite) {
        --m_counts.at(left);
    }
    if (link != kNoSite) {
        ++m_counts.at(link);
    }
    if (m_services) {
        m_services->Switch(vehicle, link);
    }
    if (m_airtime && (atItsTurn || link != left)) {
        m_airtime->Book(vehicle, m_classes[vehicle], link);
    }
}

void Users::Move() {
    m_mobility->MoveTo(ToSeconds(NowNs()));
    if (m_services) {
        m_services->Move();
    }
    if (NowNs() % kSecondNs == 0) {
        const std::span<const Qos> measured =
            m_services ? m_services->EndSecond() : std::span<const Qos>();
        for (int network = 0; Attributes& attributes : m_announced) {
            attributes = TabledAttributes(network, m_random);
            if (m_services) {
                AnnounceMeasured(network, m_links, measured, attributes);
            }
            ++network;
        }
    }
    for (int vehicle = 0; vehicle < m_mobility->Count(); ++vehicle) {
        Link(vehicle, false);
    }
}

}  // namespace v2xgym
