// Our NR Uu: net devices whose IP packets cross a Cell, over an NrCarrier for each site.

#include <functional>
#include <map>
#include <utility>
#include <vector>

#include <ns3/error-model.h>
#include <ns3/ipv4-header.h>
#include <ns3/ipv4-l3-protocol.h>
#include <ns3/node.h>
#include <ns3/queue.h>
#include <ns3/simple-channel.h>
#include <ns3/simple-net-device.h>
#include <ns3/simulator.h>

#include "radio/access/cell/cell.h"
#include "radio/access/packet/network.h"
#include "radio/access/packet/nr_carrier.h"

namespace v2xgym {
namespace {

using ns3::Ptr;

/// A vehicle's or a base station's. Addressing and the way up to the node are SimpleNetDevice's;
/// its channel and queue go unused. A bearer leads to one peer, so it needs no ARP.
class NrUuNetDevice : public ns3::SimpleNetDevice {
  public:
    using Bearer = std::function<void(const Ptr<ns3::Packet>&)>;

    explicit NrUuNetDevice(Bearer bearer) : m_bearer(std::move(bearer)) {}

    bool SendFrom(Ptr<ns3::Packet> packet, const ns3::Address& /*source*/,
                  const ns3::Address& /*destination*/, uint16_t /*protocol*/) override {
        m_bearer(packet);
        return true;
    }
    bool NeedsArp() const override { return false; }
    bool IsLinkUp() const override { return true; }

    void PassUp(const Ptr<ns3::Packet>& packet) {
        const auto own = ns3::Mac48Address::ConvertFrom(GetAddress());
        ns3::Simulator::ScheduleWithContext(GetNode()->GetId(), ns3::Time(), [this, packet, own] {
            Receive(packet, ns3::Ipv4L3Protocol::PROT_NUMBER, own, own);
        });
    }

  private:
    Bearer m_bearer;
};

Ptr<NrUuNetDevice> InstallDevice(const Ptr<ns3::Node>& node, NrUuNetDevice::Bearer bearer) {
    const auto device = ns3::CreateObject<NrUuNetDevice>(std::move(bearer));
    device->SetAddress(ns3::Mac48Address::Allocate());
    node->AddDevice(device);
    return device;
}

class NrNetwork : public Network {
  public:
    explicit NrNetwork(const Stage& stage) : m_sites(stage.vehicles.GetN(), kNoSite) {
        for (int vehicle = 0; std::cmp_less(vehicle, m_sites.size()); ++vehicle) {
            const auto bearer = [this, vehicle](const Ptr<ns3::Packet>& packet) {
                Send(m_sites[vehicle], vehicle, kUp, packet);
            };
            AddVehicle(Technology::kNr, InstallDevice(stage.vehicles.Get(vehicle), bearer));
        }
        for (int site = 0; site < stage.plan.Sites(); ++site) {
            if (stage.plan.sites[site].technology == Technology::kNr) {
                AddBaseStation(stage, site);
            }
        }
    }

    void Join(int vehicle, int site) override {
        m_sites[vehicle] = site;
        m_stations.at(site).carrier.Add(vehicle, m_vehiclePorts[vehicle].device);
        m_stations.at(site).cell.Join(vehicle);
        Moved(vehicle, site);
    }

    void Leave(int vehicle, int site) override {
        m_sites[vehicle] = kNoSite;
        m_stations.at(site).cell.Leave(vehicle);
        m_stations.at(site).carrier.Remove(vehicle);
    }

    void Moved(int vehicle, int site) override {
        BaseStation& station = m_stations.at(site);
        station.cell.SetGain(vehicle, station.carrier.GainDb(vehicle));
    }

  private:
    struct BaseStation {
        BaseStation(const Stage& stage, int site, Cell::Receiver receiver)
            : carrier(stage, site),
              cell(stage.plan, site, stage.seed, std::move(receiver), &carrier) {}

        NrCarrier carrier;
        Cell cell;
    };

    void AddBaseStation(const Stage& stage, int site) {
        const auto bearer = [this, site](const Ptr<ns3::Packet>& packet) {
            ns3::Ipv4Header header;
            packet->PeekHeader(header);
            Send(site, VehicleAt(header.GetDestination()), kDown, packet);
        };
        AddGateway(Technology::kNr, site, InstallDevice(stage.sites.Get(site), bearer));
        m_stations.try_emplace(site, stage, site, [this, site](const Cell::Parcel& parcel) {
            const Message& message = parcel.message;
            const Port& to =
                message.direction == kUp ? Gateway(site) : VehiclePort(message.vehicle);
            ns3::StaticCast<NrUuNetDevice>(to.device)->PassUp(parcel.packet);
        });
    }

    void Send(int site, int vehicle, Direction direction, const Ptr<ns3::Packet>& packet) {
        if (site != kNoSite) {
            m_stations.at(site).cell.Send(
                {{vehicle, direction}, packet->GetSize() + CellFormat::kHeaderBytes, packet});
        }
    }

    std::vector<int> m_sites;  ///< of each vehicle
    std::map<int, BaseStation> m_stations;
};

}  // namespace

std::unique_ptr<Network> NewNrNetwork(const Stage& stage) {
    return std::make_unique<NrNetwork>(stage);
}

}  // namespace v2xgym
