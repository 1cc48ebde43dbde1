// ns-3's LTE with its EPC. Each cell has a carrier of its own, and each vehicle a device for each
// cell. That device connects when the vehicle first joins the cell, and then stays connected.

#include <algorithm>
#include <map>
#include <unordered_map>
#include <vector>

#include <ns3/boolean.h>
#include <ns3/config.h>
#include <ns3/double.h>
#include <ns3/enum.h>
#include <ns3/lte-amc.h>
#include <ns3/lte-helper.h>
#include <ns3/point-to-point-epc-helper.h>
#include <ns3/spectrum-channel.h>
#include <ns3/spectrum-transmit-filter.h>
#include <ns3/uinteger.h>

#include "radio/access/packet/network.h"
#include "radio/access/packet/site_loss.h"

namespace v2xgym {
namespace {

/// ns-3 has no way to give these to one cell. A process holds one world with nodes, which sets all.
void SetDefaults(const AccessPlan& plan, int vehicles) {
    using ns3::BooleanValue, ns3::DoubleValue, ns3::UintegerValue, ns3::Config::SetDefault;
    const Radio& radio = RadioOf(Technology::kLte);
    constexpr int kSpareSoundingSlots = 19;
    int soundingPeriod = 40;
    while (soundingPeriod <= vehicles + kSpareSoundingSlots) {
        soundingPeriod *= 2;
    }
    SetDefault("ns3::LteEnbRrc::SrsPeriodicity", UintegerValue(soundingPeriod));
    SetDefault("ns3::LteEnbPhy::TxPower", DoubleValue(radio.siteDbm));
    SetDefault("ns3::LteEnbPhy::NoiseFigure", DoubleValue(radio.siteNoiseFigureDb));
    SetDefault("ns3::LteUePhy::TxPower", DoubleValue(plan.vehicleDbm));
    SetDefault("ns3::LteUePhy::NoiseFigure", DoubleValue(radio.vehicleNoiseFigureDb));
    SetDefault("ns3::LteUePhy::EnableUplinkPowerControl", BooleanValue(false));
    SetDefault("ns3::LteUePhy::EnableRlfDetection", BooleanValue(false));
    SetDefault("ns3::LteAmc::AmcModel", ns3::EnumValue(ns3::LteAmc::PiroEW2010));
    SetDefault("ns3::LteRlcUm::MaxTxBufferSize", UintegerValue(plan.queueBytes));
    SetDefault("ns3::LteRlcUm::EnablePdcpDiscarding", BooleanValue(false));
}

/// Keeps each signal within its cell, and away from the devices that have not connected.
class CellFilter : public ns3::SpectrumTransmitFilter {
  public:
    /// By device, for those that take part.
    std::unordered_map<const ns3::NetDevice*, int> sites;

  protected:
    int64_t DoAssignStreams(int64_t /*stream*/) override { return 0; }

  private:
    bool DoFilter(ns3::Ptr<const ns3::SpectrumSignalParameters> signal,
                  ns3::Ptr<const ns3::SpectrumPhy> phy) override {
        const auto to = sites.find(ns3::PeekPointer(phy->GetDevice()));
        return to == sites.end() ||
               to->second != sites.at(ns3::PeekPointer(signal->txPhy->GetDevice()));
    }
};

class LteNetwork : public Network {
  public:
    explicit LteNetwork(const Stage& stage) {
        const AccessPlan& plan = stage.plan;
        const auto site =
            static_cast<int>(std::ranges::find(plan.sites, Technology::kLte, &Site::technology) -
                             plan.sites.begin());
        SetDefaults(plan, static_cast<int>(stage.vehicles.GetN()));
        m_lte->SetEpcHelper(m_epc);
        // With the real RRC, ns-3.44 aborts in LteInterference when 300 vehicles join at once.
        m_lte->SetAttribute("UseIdealRrc", ns3::BooleanValue(true));
        m_lte->SetAttribute("UsePdschForCqiGeneration", ns3::BooleanValue(false));
        m_lte->SetAttribute("PathlossModel",
                            ns3::TypeIdValue(ns3::LogDistancePropagationLossModel::GetTypeId()));
        for (const auto& [name, value] : MacroLoss(plan.RadioAt(site))) {
            m_lte->SetPathlossModelAttribute(name, ns3::DoubleValue(value));
        }
        m_lte->SetEnbDeviceAttribute("DlBandwidth", ns3::UintegerValue(plan.FormatAt(site).prbs));
        m_lte->SetEnbDeviceAttribute("UlBandwidth", ns3::UintegerValue(plan.FormatAt(site).prbs));
        for (int index = site; index < plan.Sites(); ++index) {
            if (plan.sites[index].technology == Technology::kLte) {
                AddCell(stage, index);
            }
        }
        m_vehiclePorts = m_cells.at(site).ports;
        for (const auto& channel :
             {m_lte->GetDownlinkSpectrumChannel(), m_lte->GetUplinkSpectrumChannel()}) {
            channel->AddPropagationLossModel(
                ns3::CreateObject<SiteLoss>(plan, Technology::kLte, stage.seed));
            channel->AddSpectrumTransmitFilter(m_filter);
        }
    }

    void Choose(int vehicle, int site) override {
        m_vehiclePorts[vehicle] = m_cells.at(site).ports[vehicle];
    }

    void Join(int vehicle, int site) override {
        const ns3::Ptr<ns3::NetDevice>& device = m_vehiclePorts[vehicle].device;
        if (m_filter->sites.try_emplace(ns3::PeekPointer(device), site).second) {
            m_lte->Attach(device, m_cells.at(site).enb);
        }
    }

  private:
    struct LteCell {
        ns3::Ptr<ns3::NetDevice> enb;
        std::vector<Port> ports;  ///< by vehicle
    };

    void AddCell(const Stage& stage, int site) {
        LteCell& cell = m_cells[site];
        cell.enb = m_lte->InstallEnbDevice(stage.sites.Get(site)).Get(0);
        m_filter->sites[ns3::PeekPointer(cell.enb)] = site;
        const ns3::NetDeviceContainer devices = m_lte->InstallUeDevice(stage.vehicles);
        const ns3::Ipv4InterfaceContainer addresses = m_epc->AssignUeIpv4Address(devices);
        for (uint32_t vehicle = 0; vehicle < devices.GetN(); ++vehicle) {
            cell.ports.push_back({devices.Get(vehicle), addresses.GetAddress(vehicle)});
        }
        m_gateways[site] = {m_epc->GetPgwNode()->GetDevice(0), m_epc->GetUeDefaultGatewayAddress()};
    }

    ns3::Ptr<ns3::LteHelper> m_lte = ns3::CreateObject<ns3::LteHelper>();
    ns3::Ptr<ns3::PointToPointEpcHelper> m_epc = ns3::CreateObject<ns3::PointToPointEpcHelper>();
    ns3::Ptr<CellFilter> m_filter = ns3::CreateObject<CellFilter>();
    std::map<int, LteCell> m_cells;  ///< by site
};

}  // namespace

std::unique_ptr<Network> NewLteNetwork(const Stage& stage) {
    return std::make_unique<LteNetwork>(stage);
}

}  // namespace v2xgym
