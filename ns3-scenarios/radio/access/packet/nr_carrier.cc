#include "radio/access/packet/nr_carrier.h"

#include <algorithm>
#include <deque>
#include <numeric>

#include <ns3/double.h>
#include <ns3/node.h>
#include <ns3/propagation-delay-model.h>
#include <ns3/single-model-spectrum-channel.h>
#include <ns3/spectrum-signal-parameters.h>

#include "radio/access/packet/site_loss.h"
#include "radio/vector_math.h"

namespace v2xgym {
namespace {

using ns3::Ptr;

/// A block is decoded well within so many slots.
constexpr int kRememberedSlots = 4;

struct NrSignal : ns3::SpectrumSignalParameters {
    [[nodiscard]] Ptr<ns3::SpectrumSignalParameters> Copy() const override {
        return ns3::Create<NrSignal>(*this);
    }

    int64_t slot = 0;
};

}  // namespace

/// Keeps the power spectra of the latest slots.
class NrCarrier::Phy : public ns3::SpectrumPhy {
  public:
    Phy(const Ptr<ns3::Node>& node, const Ptr<ns3::SpectrumModel>& band, double dbm,
        double noiseFigureDb)
        : watts(FromDb(dbm - 30)),
          m_noiseWattsPerHz(FromDb(NoiseDbm(1, noiseFigureDb) - 30)),
          m_place(node->GetObject<ns3::MobilityModel>()),
          m_band(band) {}

    void SetDevice(Ptr<ns3::NetDevice> device) override { m_device = device; }
    Ptr<ns3::NetDevice> GetDevice() const override { return m_device; }
    void SetMobility(Ptr<ns3::MobilityModel> place) override { m_place = place; }
    Ptr<ns3::MobilityModel> GetMobility() const override { return m_place; }
    void SetChannel(Ptr<ns3::SpectrumChannel> /*channel*/) override {}
    Ptr<const ns3::SpectrumModel> GetRxSpectrumModel() const override { return m_band; }
    Ptr<ns3::Object> GetAntenna() const override { return nullptr; }

    void StartRx(Ptr<ns3::SpectrumSignalParameters> parameters) override {
        const auto signal = ns3::StaticCast<NrSignal>(parameters);
        while (!m_heard.empty() && m_heard.front().slot + kRememberedSlots < signal->slot) {
            m_heard.pop_front();
        }
        m_heard.push_back({signal->slot, ns3::PeekPointer(signal->txPhy), signal->psd});
    }

    /// Of what `sender` put on the allocation, against noise and whatever else was there.
    [[nodiscard]] double Sinr(const Allocation& allocation, const Phy& sender) const {
        double wanted = 0;
        double disturbance = m_noiseWattsPerHz * allocation.prbs;
        for (const Heard& heard : m_heard) {
            if (heard.slot == allocation.slot) {
                const auto first = heard.psd->ConstValuesBegin() + allocation.firstPrb;
                (heard.from == &sender ? wanted : disturbance) +=
                    std::reduce(first, first + allocation.prbs);
            }
        }
        return wanted / disturbance;
    }

    const double watts;

  private:
    struct Heard {
        int64_t slot;
        const ns3::SpectrumPhy* from;
        Ptr<const ns3::SpectrumValue> psd;
    };

    double m_noiseWattsPerHz;
    Ptr<ns3::MobilityModel> m_place;
    Ptr<ns3::SpectrumModel> m_band;
    Ptr<ns3::NetDevice> m_device;
    std::deque<Heard> m_heard;
};

NrCarrier::NrCarrier(const Stage& stage, int site)
    : m_stage(stage), m_channel(ns3::CreateObject<ns3::SingleModelSpectrumChannel>()) {
    const Radio& radio = RadioOf(Technology::kNr);
    const CellFormat& format = stage.plan.nr;
    std::vector<double> centres(format.prbs);
    for (int prb = 0; double& centre : centres) {
        centre = (1e9 * radio.carrierGhz) + (format.prbHz * prb++);
    }
    m_band = ns3::Create<ns3::SpectrumModel>(centres);

    const auto macro = ns3::CreateObject<ns3::LogDistancePropagationLossModel>();
    for (const auto& [name, value] : MacroLoss(radio)) {
        macro->SetAttribute(name, ns3::DoubleValue(value));
    }
    m_channel->AddPropagationLossModel(macro);
    m_channel->AddPropagationLossModel(
        ns3::CreateObject<SiteLoss>(stage.plan, Technology::kNr, stage.seed));
    m_channel->SetPropagationDelayModel(
        ns3::CreateObject<ns3::ConstantSpeedPropagationDelayModel>());
    m_mast = ns3::CreateObject<Phy>(stage.sites.Get(site), m_band, stage.plan.SiteDbm(site),
                                    radio.siteNoiseFigureDb);
    m_channel->AddRx(m_mast);
}

NrCarrier::~NrCarrier() = default;

void NrCarrier::Add(int vehicle, const Ptr<ns3::NetDevice>& device) {
    const auto phy = ns3::CreateObject<Phy>(device->GetNode(), m_band, m_stage.plan.vehicleDbm,
                                            RadioOf(Technology::kNr).vehicleNoiseFigureDb);
    phy->SetDevice(device);
    m_channel->AddRx(phy);
    m_users[vehicle] = phy;
}

void NrCarrier::Remove(int vehicle) {
    m_channel->RemoveRx(m_users.at(vehicle));
    m_users.erase(vehicle);
}

double NrCarrier::GainDb(int vehicle) const {
    return m_channel->GetPropagationLossModel()->CalcRxPower(0, m_mast->GetMobility(),
                                                             m_users.at(vehicle)->GetMobility());
}

void NrCarrier::Transmit(const Allocation& allocation) {
    const CellFormat& format = m_stage.plan.nr;
    const Ptr<Phy>& sender = allocation.direction == kUp ? m_users.at(allocation.vehicle) : m_mast;
    const auto signal = ns3::Create<NrSignal>();
    signal->slot = allocation.slot;
    signal->duration = ns3::NanoSeconds(format.slotNs);
    signal->txPhy = sender;
    signal->psd = ns3::Create<ns3::SpectrumValue>(m_band);
    std::fill_n(
        signal->psd->ValuesBegin() + allocation.firstPrb, allocation.prbs,
        sender->watts / (format.prbHz * format.PoweredPrbs(allocation.direction, allocation.prbs)));
    m_channel->StartTx(signal);
}

double NrCarrier::Sinr(const Allocation& allocation) {
    const Phy& user = *m_users.at(allocation.vehicle);
    return allocation.direction == kUp ? m_mast->Sinr(allocation, user)
                                       : user.Sinr(allocation, *m_mast);
}

}  // namespace v2xgym
