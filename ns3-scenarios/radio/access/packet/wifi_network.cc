// ns-3's Wi-Fi. A vehicle has one radio, which it tunes to its site's channel. For WLAN it then
// scans and associates; 802.11p has no association.

#include <vector>

#include <ns3/boolean.h>
#include <ns3/llc-snap-header.h>
#include <ns3/node.h>
#include <ns3/wifi-mac-queue.h>
#include <ns3/wifi-mac.h>
#include <ns3/wifi-phy.h>
#include <ns3/wifi-remote-station-manager.h>

#include "core/errors.h"
#include "radio/access/events.h"
#include "radio/access/packet/network.h"
#include "radio/access/packet/site_loss.h"
#include "radio/access/packet/wifi_setup.h"
#include "radio/access/wifi/format.h"

namespace v2xgym {
namespace {

using ns3::Ptr;
using Device = Ptr<ns3::WifiNetDevice>;

Device DeviceOf(const Port& port) {
    return ns3::StaticCast<ns3::WifiNetDevice>(port.device);
}

ns3::Ssid SsidOf(int site) {
    return {Text("site-", site)};
}

/// Takes out what `from` has queued for `to`, except a frame that is on the air.
std::vector<Ptr<ns3::WifiMpdu>> Purge(const Device& from, const Device& to) {
    const auto queue = from->GetMac()->GetTxopQueue(ns3::AC_BE);
    const auto address = to->GetMac()->GetAddress();
    std::vector<Ptr<ns3::WifiMpdu>> waiting;
    for (auto frame = queue->PeekByTidAndAddress(0, address); frame;
         frame = queue->PeekByTidAndAddress(0, address, frame)) {
        if (!frame->IsInFlight()) {
            waiting.push_back(frame);
        }
    }
    for (const auto& frame : waiting) {
        queue->Remove(frame);
    }
    return waiting;
}

class WifiNetwork : public Network {
  public:
    WifiNetwork(const Stage& stage, Technology technology)
        : m_setup(technology, ns3::CreateObject<SiteLoss>(stage.plan, technology, stage.seed)),
          m_associates(technology == Technology::kWlan),
          m_sites(stage.vehicles.GetN(), kNoSite),
          m_hasLeft(m_sites.size()) {
        const AccessPlan& plan = stage.plan;
        for (uint32_t vehicle = 0; vehicle < m_sites.size(); ++vehicle) {
            const Device device = m_setup.Install(
                stage.vehicles.Get(vehicle), m_associates ? "ns3::StaWifiMac" : "ns3::AdhocWifiMac",
                plan.vehicleDbm, WifiSetup::kIdleChannel);
            AddVehicle(technology, device);
            Equip(device, plan.reliable);
        }
        for (int site = 0; site < plan.Sites(); ++site) {
            if (plan.sites[site].technology != technology) {
                continue;
            }
            const Device device = m_setup.Install(
                stage.sites.Get(site), m_associates ? "ns3::ApWifiMac" : "ns3::AdhocWifiMac",
                plan.RadioAt(site).siteDbm, site % WifiFormat::kChannels);
            device->GetMac()->SetSsid(SsidOf(site));
            AddGateway(technology, site, device);
            Equip(device, plan.reliable);
            if (const auto path = stage.PcapPath(site, "radio")) {
                m_setup.phy.EnablePcap(*path, device, true, true);
            }
        }
    }

    void Join(int vehicle, int site) override {
        m_sites[vehicle] = site;
        m_links.emplace(AddressOf(VehiclePort(vehicle)), AddressOf(Gateway(site)));
        After(0, [this, vehicle] { Tune(vehicle); });
    }

    void Leave(int vehicle, int site) override {
        m_sites[vehicle] = kNoSite;
        m_hasLeft[vehicle] = m_associates;
        m_links.erase(AddressOf(VehiclePort(vehicle)));
        if (m_associates) {  // ns-3's stations leave without a word
            DeviceOf(Gateway(site))
                ->GetRemoteStationManager()
                ->RecordDisassociated(AddressOf(VehiclePort(vehicle)));
        }
        Purge(DeviceOf(VehiclePort(vehicle)), DeviceOf(Gateway(site)));
        Purge(DeviceOf(Gateway(site)), DeviceOf(VehiclePort(vehicle)));
        After(0, [this, vehicle] { Tune(vehicle); });
    }

  private:
    static ns3::Mac48Address AddressOf(const Port& port) {
        return DeviceOf(port)->GetMac()->GetAddress();
    }

    /// Makes the link reliable: nothing overflows or expires, and what fails is sent again.
    void Equip(const Device& device, bool reliable) {
        if (!reliable) {
            return;
        }
        const auto queue = device->GetMac()->GetTxopQueue(ns3::AC_BE);
        queue->SetMaxSize(ns3::QueueSize("1000000000p"));
        queue->SetMaxDelay(ns3::Days(1));
        const auto resend = [this, sender = ns3::PeekPointer(device)](
                                ns3::WifiMacDropReason reason,
                                const Ptr<const ns3::WifiMpdu>& frame) {
            if (reason == ns3::WIFI_MAC_DROP_REACHED_RETRY_LIMIT) {
                After(0, [this, sender, frame] { Resend(*sender, *frame); });
            }
        };
        device->GetMac()->TraceConnectWithoutContext(
            "DroppedMpdu",
            ns3::Callback<void, ns3::WifiMacDropReason, Ptr<const ns3::WifiMpdu>>(resend));
    }

    void Resend(ns3::WifiNetDevice& sender, const ns3::WifiMpdu& frame) const {
        const auto from = sender.GetMac()->GetAddress();
        const auto to = frame.GetHeader().GetAddr1();
        const auto linked = [this](ns3::Mac48Address vehicle, ns3::Mac48Address site) {
            const auto link = m_links.find(vehicle);
            return link != m_links.end() && link->second == site;
        };
        if (linked(from, to) || linked(to, from)) {
            const Ptr<ns3::Packet> packet = frame.GetPacket()->Copy();
            ns3::LlcSnapHeader llc;
            packet->RemoveHeader(llc);
            sender.Send(packet, to, llc.GetType());
        }
    }

    void Tune(int vehicle) {
        const Device device = DeviceOf(VehiclePort(vehicle));
        const auto phy = device->GetPhy();
        const auto channelOf = [this](int site) {
            return m_setup.Channel(site == kNoSite ? WifiSetup::kIdleChannel
                                                   : site % WifiFormat::kChannels);
        };
        // Only tuning ends an association, so the way to a site on the same channel is a detour.
        const bool tuned = phy->GetChannelNumber() == std::get<0>(channelOf(m_sites[vehicle]));
        if (tuned && (!m_hasLeft[vehicle] || m_sites[vehicle] == kNoSite)) {
            return;
        }
        const int site = tuned ? kNoSite : m_sites[vehicle];
        // ns-3 aborts if an acknowledgement falls due while the radio is being tuned.
        const bool owesReply =
            ns3::Simulator::Now() - phy->GetLastRxEndTime() <= phy->GetSifs() && !phy->IsStateRx();
        if (phy->IsStateTx() || phy->IsStateSwitching() || owesReply) {
            After(phy->GetSlot().GetNanoSeconds(), [this, vehicle] { Tune(vehicle); });
            return;
        }
        phy->SetOperatingChannel(channelOf(site));
        m_hasLeft[vehicle] = false;
        if (tuned) {
            After(phy->GetChannelSwitchDelay().GetNanoSeconds() + 1,
                  [this, vehicle] { Tune(vehicle); });
        }
        if (m_associates) {
            device->GetMac()->SetSsid(SsidOf(site));
            device->GetMac()->SetAttribute("ActiveProbing", ns3::BooleanValue(site != kNoSite));
        } else {
            After(phy->GetChannelSwitchDelay().GetNanoSeconds() + 1,
                  [this, vehicle] { Requeue(vehicle); });
        }
    }

    /// Tuning makes ns-3 forget the peer's rates and that frames are waiting, until another is
    /// sent.
    void Requeue(int vehicle) {
        if (const int site = m_sites[vehicle]; site != kNoSite) {
            const Device device = DeviceOf(VehiclePort(vehicle));
            for (const auto& frame : Purge(device, DeviceOf(Gateway(site)))) {
                Resend(*device, *frame);
            }
        }
    }

    WifiSetup m_setup;
    bool m_associates;
    std::vector<int> m_sites;                                ///< of each vehicle
    std::map<ns3::Mac48Address, ns3::Mac48Address> m_links;  ///< the same, by their addresses
    std::vector<bool> m_hasLeft;  ///< an access point, since its radio was last tuned
};

}  // namespace

std::unique_ptr<Network> NewWifiNetwork(const Stage& stage, Technology technology) {
    return std::make_unique<WifiNetwork>(stage, technology);
}

}  // namespace v2xgym
