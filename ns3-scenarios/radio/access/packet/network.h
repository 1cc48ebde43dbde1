// One technology's part of `full`: its devices on the vehicles and at its sites.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <ns3/ipv4-address.h>
#include <ns3/net-device.h>
#include <ns3/node-container.h>
#include <ns3/packet.h>

#include "radio/access/plan.h"

namespace v2xgym {

/// What every network is built on. All nodes have a position, and the vehicles an IP stack.
struct Stage {
    /// Where a device's packets are to be saved, if anywhere.
    [[nodiscard]] std::optional<std::string> PcapPath(int site, const std::string& link) const;

    const AccessPlan& plan;
    uint64_t seed;
    ns3::NodeContainer vehicles{};
    ns3::NodeContainer sites{};
};

/// A device with its IP address.
struct Port {
    ns3::Ptr<ns3::NetDevice> device;
    ns3::Ipv4Address address;
};

void InstallIp(const ns3::NodeContainer& nodes);
/// Gives the device an interface, without the queue discipline that ns-3's helper would add.
Port OpenPort(const ns3::Ptr<ns3::NetDevice>& device, uint32_t address, const char* mask);

class Network {
  public:
    Network() = default;
    Network(const Network&) = delete;
    Network& operator=(const Network&) = delete;
    virtual ~Network() = default;

    /// Comes before Join, for a network in which a vehicle has a port for each site.
    virtual void Choose(int /*vehicle*/, int /*site*/) {}
    virtual void Join(int vehicle, int site) = 0;
    virtual void Leave(int /*vehicle*/, int /*site*/) {}
    /// The vehicle, which has joined the site, is at a new position.
    virtual void Moved(int /*vehicle*/, int /*site*/) {}

    [[nodiscard]] const Port& VehiclePort(int vehicle) const { return m_vehiclePorts[vehicle]; }
    /// The router between the site's vehicles and its backhaul.
    [[nodiscard]] const Port& Gateway(int site) const { return m_gateways.at(site); }

  protected:
    // All of a technology's devices are in one subnet, so a vehicle keeps its address as it roams.
    void AddVehicle(Technology technology, const ns3::Ptr<ns3::NetDevice>& device);
    void AddGateway(Technology technology, int site, const ns3::Ptr<ns3::NetDevice>& device);
    [[nodiscard]] static int VehicleAt(ns3::Ipv4Address address);

    std::vector<Port> m_vehiclePorts;
    std::map<int, Port> m_gateways;
};

std::unique_ptr<Network> NewLteNetwork(const Stage& stage);
std::unique_ptr<Network> NewNrNetwork(const Stage& stage);
std::unique_ptr<Network> NewWifiNetwork(const Stage& stage, Technology technology);

}  // namespace v2xgym
