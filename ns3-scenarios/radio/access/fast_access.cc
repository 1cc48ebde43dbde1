// `fast`: slots and frames, without nodes, packets or an IP stack.

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "radio/access/access.h"
#include "radio/access/cell/cell.h"
#include "radio/access/events.h"
#include "radio/access/wifi/contention.h"

namespace v2xgym {
namespace {

class FastAccess : public Access {
  public:
    explicit FastAccess(Context context) : Access(std::move(context)), m_cells(Plan().Sites()) {}

    void Move() override {
        for (int vehicle = 0; vehicle < m_context.mobility.Count(); ++vehicle) {
            if (SiteOf(vehicle) != kNoSite) {
                Place(vehicle, SiteOf(vehicle));
            }
        }
    }

    void Forget(int vehicle) override {
        for (const std::unique_ptr<Cell>& cell : m_cells) {
            if (cell) {
                cell->Forget(vehicle);
            }
        }
        for (const std::unique_ptr<Contention>& channel : m_channels) {
            if (channel) {
                channel->Forget(vehicle);
            }
        }
    }

  protected:
    void Join(int vehicle, int site) override {
        if (Plan().RadioAt(site).cellular) {
            CellAt(site).Join(vehicle);
        } else {
            ChannelAt(site).Join(vehicle, site);
        }
        Place(vehicle, site);
    }

    void Leave(int vehicle, int site) override {
        if (Plan().RadioAt(site).cellular) {
            CellAt(site).Leave(vehicle);
        } else {
            ChannelAt(site).Leave(vehicle);
        }
    }

    void Carry(const Message& message) override {
        if (message.direction == kUp) {
            Transmit(message);
        } else {
            After(Plan().backhaulNs, [this, message] { Transmit(message); });
        }
    }

  private:
    [[nodiscard]] const AccessPlan& Plan() const { return m_context.plan; }

    void Place(int vehicle, int site) {
        const Vehicle& place = m_context.mobility.Vehicles()[vehicle];
        const double gainDb = Plan().GainDb(m_context.seed, site, place);
        if (Plan().RadioAt(site).cellular) {
            CellAt(site).SetGain(vehicle, gainDb);
        } else {
            ChannelAt(site).Place(vehicle, place, gainDb);
        }
    }

    void Transmit(const Message& message) {
        if (!Current(message)) {
            return;
        }
        if (Plan().RadioAt(message.site).cellular) {
            const int headers = message.Packets() * (kUdpIpBytes + CellFormat::kHeaderBytes);
            CellAt(message.site).Send({message, message.bytes + headers});
        } else {
            ChannelAt(message.site).Send(message);
        }
    }

    void Receive(const Message& message) {
        if (message.direction == kDown) {
            Deliver(message);
        } else {
            After(Plan().backhaulNs, [this, message] { Deliver(message); });
        }
    }

    Cell& CellAt(int site) {
        if (!m_cells[site]) {
            m_cells[site] = std::make_unique<Cell>(
                Plan(), site, m_context.seed,
                [this](const Cell::Parcel& parcel) { Receive(parcel.message); });
        }
        return *m_cells[site];
    }

    Contention& ChannelAt(int site) {
        std::unique_ptr<Contention>& channel = m_channels.at(site % WifiFormat::kChannels);
        if (!channel) {
            channel = std::make_unique<Contention>(
                Plan(), site, m_context.seed, [this](const Message& message) { Receive(message); });
        }
        return *channel;
    }

    std::vector<std::unique_ptr<Cell>> m_cells;
    std::array<std::unique_ptr<Contention>, WifiFormat::kChannels> m_channels;
};

}  // namespace

std::unique_ptr<Access> NewFastAccess(Access::Context context) {
    return std::make_unique<FastAccess>(std::move(context));
}

}  // namespace v2xgym
