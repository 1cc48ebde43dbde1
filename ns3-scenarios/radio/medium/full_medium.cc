#include "radio/medium/full_medium.h"

#include <algorithm>
#include <vector>

#include <ns3/node.h>
#include <ns3/packet.h>
#include <ns3/single-model-spectrum-channel.h>

#include "radio/packet/sidelink_net_device.h"
#include "radio/packet/v2v_channel.h"

namespace v2xgym {
namespace {

using ns3::Ptr;

constexpr uint16_t kGeoNetworkingEtherType = 0x8947;
/// A link in flight is an ns-3 event and a spectrum, about twenty times a link of `fast`.
constexpr size_t kLoadOfLink = 20;

class FullMedium : public Medium {
  public:
    FullMedium(const MediumConfig& config, const Mobility& mobility, uint64_t seed)
        : m_config(config),
          m_mobility(mobility),
          m_draws(config.propagation, seed),
          m_channel(CreateV2vChannel(config.propagation, mobility, m_draws)),
          m_places(mobility.Count()),
          m_placeInSlot(mobility.Count()) {
        const Ptr<const ns3::SpectrumModel> spectrum = SpectrumOf(config);
        for (int id = 0; id < mobility.Count(); ++id) {
            const auto node = ns3::CreateObject<ns3::Node>();
            const auto position = ns3::CreateObject<VehiclePosition>(mobility, id);
            node->AggregateObject(position);

            const auto phy = ns3::CreateObject<SidelinkPhy>(id, config, m_draws, spectrum);
            phy->SetMobility(position);
            phy->SetChannel(m_channel);
            phy->SetLossCallback([this, id](const SidelinkPhy::Result& lost) { Record(id, lost); });

            const auto device = ns3::CreateObject<SidelinkNetDevice>(phy);
            node->AddDevice(device);
            node->RegisterProtocolHandler(ns3::MakeCallback(&FullMedium::Receive, this),
                                          kGeoNetworkingEtherType, device);
            m_devices.push_back(device);
        }
        VehiclesMoved();
    }

    FullMedium(const FullMedium&) = delete;
    FullMedium& operator=(const FullMedium&) = delete;
    ~FullMedium() override { m_channel->Dispose(); }  // the clock disposes of the nodes

    void VehiclesMoved() final {
        m_listeners.clear();
        for (int id = 0; const Vehicle& vehicle : m_mobility.Vehicles()) {
            if (vehicle.Present()) {
                m_places[id] = static_cast<int>(m_listeners.size());
                m_listeners.push_back(id);
            }
            ++id;
        }
    }

    void Send(int64_t /*slot*/, std::span<const Transmission> transmissions) override {
        CheckLoad(kLoadOfLink * transmissions.size() * m_listeners.size());
        m_links.assign(transmissions.size(), {});
        for (int place = 0; const Transmission& transmission : transmissions) {
            m_placeInSlot[transmission.sender] = place++;
            SidelinkNetDevice& device = *m_devices[transmission.sender];
            device.Grant(transmission);
            device.Send(ns3::Create<ns3::Packet>(transmission.format->bytes), device.GetBroadcast(),
                        kGeoNetworkingEtherType);
        }
    }

    const SlotReport& Collect() override {
        m_report.receptions.clear();
        for (const LinkColumns& links : m_links) {
            m_report.receptions.push_back(links.View(0, links.receivers.size()));
        }
        m_energy.resize(m_config.band.subchannels * m_listeners.size());
        for (size_t place = 0; place < m_listeners.size(); ++place) {
            const auto energy = m_devices[m_listeners[place]]->Phy().EnergyOfLastSlot();
            for (size_t subchannel = 0; subchannel < energy.size(); ++subchannel) {
                m_energy[(subchannel * m_listeners.size()) + place] = energy[subchannel];
            }
        }
        m_report.listeners = m_listeners;
        m_report.places = m_places;
        m_report.energyMw = m_energy.data();
        m_report.energyStride = static_cast<int>(m_listeners.size());
        return m_report;
    }

  private:
    static Ptr<const ns3::SpectrumModel> SpectrumOf(const MediumConfig& config) {
        const double width = config.band.SubchannelHz();
        double low = (config.propagation.carrierGhz * 1e9) - (width * config.band.subchannels / 2);
        ns3::Bands bands(config.band.subchannels);
        for (ns3::BandInfo& band : bands) {
            band = {low, low + (width / 2), low + width};
            low += width;
        }
        return ns3::Create<ns3::SpectrumModel>(bands);
    }

    /// A message counts as delivered only here, when the node hands its packet up.
    // NOLINTNEXTLINE(performance-unnecessary-value-param): ns-3's signature
    void Receive(Ptr<ns3::NetDevice> device, Ptr<const ns3::Packet> /*packet*/, uint16_t /*type*/,
                 const ns3::Address& /*from*/, const ns3::Address& /*to*/,
                 ns3::NetDevice::PacketType /*kind*/) {
        const SidelinkPhy& phy = ns3::StaticCast<SidelinkNetDevice>(device)->Phy();
        Record(phy.VehicleId(), phy.LastResult());
    }

    void Record(int receiver, const SidelinkPhy::Result& result) {
        const auto vehicles = m_mobility.Vehicles();
        const Offset offset =
            m_mobility.GetSurface().Between(vehicles[result.sender], vehicles[receiver]);
        LinkColumns& links = m_links[m_placeInSlot[result.sender]];
        links.receivers.push_back(receiver);
        links.distance.push_back(static_cast<float>(offset.Length()));
        links.outcome.push_back(result.outcome);
        links.sinr.push_back(result.sinr);
        links.signalledMw.push_back(result.signalledMw);
    }

    const MediumConfig& m_config;
    const Mobility& m_mobility;
    LinkDraws m_draws;
    Ptr<ns3::SpectrumChannel> m_channel;
    std::vector<Ptr<SidelinkNetDevice>> m_devices;
    std::vector<int32_t> m_listeners;
    std::vector<int> m_places;
    std::vector<int> m_placeInSlot;    ///< by sender
    std::vector<LinkColumns> m_links;  ///< by transmission
    std::vector<float> m_energy;
    SlotReport m_report;
};

}  // namespace

std::unique_ptr<Medium> CreateFullMedium(const MediumConfig& config, const Mobility& mobility,
                                         uint64_t seed) {
    return std::make_unique<FullMedium>(config, mobility, seed);
}

}  // namespace v2xgym
