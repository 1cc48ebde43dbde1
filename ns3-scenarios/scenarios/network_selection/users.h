// Who is on which network, second by second, and what the networks announce.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "scenarios/network_selection/airtime.h"
#include "scenarios/network_selection/networks.h"
#include "scenarios/network_selection/services.h"

namespace v2xgym {

class Users {
  public:
    struct Config {
        Config(Settings& settings, Interface& interface);

        /// The seed of an episode's vehicles: their places, speeds and classes.
        [[nodiscard]] uint64_t PopulationSeed(uint64_t seed) const {
            return population >= 0 ? population : seed;
        }

        Road road;
        int population;
        Networks networks;
        Services::Config services;
    };

    /// Airtime is kept only if it is wanted.
    Users(const Config& config, const Episode& episode, bool wantsAirtime);

    /// Puts the vehicle on a network, in range or not. Returns whether that is a change.
    bool Choose(int vehicle, int network);

    [[nodiscard]] const Mobility& GetMobility() const { return *m_mobility; }
    [[nodiscard]] const Networks& GetNetworks() const { return m_config.networks; }
    [[nodiscard]] const Airtime& GetAirtime() const { return *m_airtime; }
    [[nodiscard]] int ClassOf(int vehicle) const { return m_classes[vehicle]; }
    [[nodiscard]] int ChoiceOf(int vehicle) const { return m_choices[vehicle]; }
    /// Its choice; kNoSite while that is out of range.
    [[nodiscard]] int LinkOf(int vehicle) const { return m_links[vehicle]; }
    [[nodiscard]] int CountOn(int network) const { return m_counts.at(network); }
    [[nodiscard]] int OthersOn(int network, int vehicle) const {
        return CountOn(network) - (LinkOf(vehicle) == network ? 1 : 0);
    }
    [[nodiscard]] double SignalDbm(int network, int vehicle) const {
        return GetNetworks().SignalDbm(network, m_mobility->Vehicles()[vehicle]);
    }
    [[nodiscard]] const Attributes& Announced(int network) const { return m_announced.at(network); }
    /// None at `ideal`.
    [[nodiscard]] Services* GetServices() const { return m_services.get(); }

    /// Call it every kMoveNs.
    void Move();

  private:
    /// A network learns of a user's need when it joins, and at its turn.
    void Link(int vehicle, bool atItsTurn);

    const Config& m_config;
    Random m_random;
    std::unique_ptr<Mobility> m_mobility;
    std::vector<int> m_classes;
    std::vector<int> m_choices;
    std::vector<int> m_links;
    std::array<int, kNetworks> m_counts{};
    std::array<Attributes, kNetworks> m_announced{};
    std::unique_ptr<Services> m_services;
    std::unique_ptr<Airtime> m_airtime;
};

}  // namespace v2xgym
