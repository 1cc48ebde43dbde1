// ns-3's LTE with its EPC. A vehicle connects when it first joins, and then stays connected.

#include <algorithm>
#include <vector>

#include <ns3/boolean.h>
#include <ns3/config.h>
#include <ns3/double.h>
#include <ns3/enum.h>
#include <ns3/lte-amc.h>
#include <ns3/lte-helper.h>
#include <ns3/point-to-point-epc-helper.h>
#include <ns3/spectrum-channel.h>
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

class LteNetwork : public Network {
  public:
    explicit LteNetwork(const Stage& stage) : m_connected(stage.vehicles.GetN()) {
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
        m_enb = m_lte->InstallEnbDevice(stage.sites.Get(site)).Get(0);
        for (const auto& channel :
             {m_lte->GetDownlinkSpectrumChannel(), m_lte->GetUplinkSpectrumChannel()}) {
            channel->AddPropagationLossModel(
                ns3::CreateObject<SiteLoss>(plan, Technology::kLte, stage.seed));
        }

        const ns3::NetDeviceContainer devices = m_lte->InstallUeDevice(stage.vehicles);
        const ns3::Ipv4InterfaceContainer addresses = m_epc->AssignUeIpv4Address(devices);
        for (uint32_t vehicle = 0; vehicle < devices.GetN(); ++vehicle) {
            m_vehiclePorts.push_back({devices.Get(vehicle), addresses.GetAddress(vehicle)});
        }
        m_gateways[site] = {m_epc->GetPgwNode()->GetDevice(0), m_epc->GetUeDefaultGatewayAddress()};
    }

    void Join(int vehicle, int /*site*/) override {
        if (!m_connected[vehicle]) {
            m_connected[vehicle] = true;
            m_lte->Attach(m_vehiclePorts[vehicle].device, m_enb);
        }
    }

  private:
    ns3::Ptr<ns3::LteHelper> m_lte = ns3::CreateObject<ns3::LteHelper>();
    ns3::Ptr<ns3::PointToPointEpcHelper> m_epc = ns3::CreateObject<ns3::PointToPointEpcHelper>();
    ns3::Ptr<ns3::NetDevice> m_enb;
    std::vector<bool> m_connected;
};

}  // namespace

std::unique_ptr<Network> NewLteNetwork(const Stage& stage) {
    return std::make_unique<LteNetwork>(stage);
}

}  // namespace v2xgym
