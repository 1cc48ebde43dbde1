#include "radio/access/cell/cell.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "radio/access/events.h"
#include "radio/vector_math.h"

namespace v2xgym {
namespace {

constexpr int kMaxAttempts = 4;
constexpr int kHarqRoundTripSlots = 8;
constexpr int kLeastEqualShare = 3;
constexpr double kSmoothing = 0.01;

}  // namespace

Cell::Cell(const AccessPlan& plan, int site, uint64_t seed, Receiver receiver, Air* air)
    : m_plan(plan),
      m_format(plan.FormatAt(site)),
      m_site(site),
      m_random(seed, "cell", site),
      m_receiver(std::move(receiver)),
      m_air(air) {}

void Cell::Join(int vehicle) {
    if (const auto [user, isNew] = m_users.try_emplace(vehicle); isNew) {
        for (Flow& flow : user->second) {
            flow.vehicle = vehicle;
            flow.joinedSlot = (NowNs() + m_format.joinNs) / m_format.slotNs;
        }
    }
}

void Cell::Leave(int vehicle) {
    if (m_format.isNr) {
        Forget(vehicle);
    }
}

void Cell::Forget(int vehicle) {
    if (!m_users.contains(vehicle)) {
        return;
    }
    for (Lane& lane : m_lanes) {
        const auto its = [vehicle](const auto& item) { return item.flow->vehicle == vehicle; };
        std::erase_if(lane.reportChances, its);
        std::erase_if(lane.requests, its);
        std::erase_if(lane.onAir, its);
        std::erase_if(lane.failed, its);
        std::erase_if(lane.waiting, [vehicle](const Flow* f) { return f->vehicle == vehicle; });
    }
    m_users.erase(vehicle);
}

void Cell::SetGain(int vehicle, double gainDb) {
    const std::array snrDb = m_plan.SnrDb(m_site, gainDb);
    std::array<Flow, 2>& flows = m_users.at(vehicle);
    for (const Direction direction : {kUp, kDown}) {
        Flow& flow = flows[direction];
        flow.snrDb = snrDb[direction];
        flow.snr = FromDb(flow.snrDb);
        flow.level = m_format.LevelFor(direction, flow.snrDb);
    }
}

void Cell::Send(Parcel parcel) {
    const auto user = m_users.find(parcel.message.vehicle);
    if (user == m_users.end()) {
        return;
    }
    const Direction direction = parcel.message.direction;
    Flow& flow = user->second[direction];
    const int64_t now = NowNs();
    const int64_t slot = (now / m_format.slotNs) + 1;
    if (flow.queued - flow.taken + parcel.bytes > m_plan.queueBytes ||
        (!m_format.isNr && slot < flow.joinedSlot)) {
        return;
    }
    flow.queued += parcel.bytes;
    flow.queue.push_back({std::move(parcel), flow.queued});
    if (const CellFormat::Link& link = m_format.links[direction]; link.reportWaits.empty()) {
        Report(m_lanes[direction], link, flow, slot);
    } else {
        const int wait = link.reportWaits[slot % link.reportWaits.size()];
        m_lanes[direction].reportChances.push_back({&flow, slot + wait});
    }
    if (!std::exchange(m_running, true)) {
        m_slot = slot;
        After((slot * m_format.slotNs) - now, [this] { RunSlot(); });
    }
}

void Cell::Report(Lane& lane, const CellFormat::Link& link, Flow& flow, int64_t slot) {
    if (std::exchange(flow.reported, flow.queued) < flow.queued) {
        lane.requests.push_back({&flow, flow.queued, slot + link.requestSlots});
    }
}

void Cell::RunSlot() {
    for (const Direction direction : {kUp, kDown}) {
        if (Lane& lane = m_lanes[direction]; !lane.Idle()) {
            Decode(lane, direction);
            Schedule(lane, direction);
        }
    }
    // Only now, because the receiver may send, join or leave.
    for (const Parcel& parcel : m_arrived) {
        m_receiver(parcel);
    }
    m_arrived.clear();
    m_running = !std::ranges::all_of(m_lanes, &Lane::Idle);
    if (m_running) {
        ++m_slot;
        After(m_format.slotNs, [this] { RunSlot(); });
    }
}

void Cell::Decode(Lane& lane, Direction direction) {
    const CellFormat::Link& link = m_format.links[direction];
    while (!lane.onAir.empty() &&
           lane.onAir.front().allocation.slot + link.deliverySlots <= m_slot) {
        Block& block = lane.onAir.front();
        const Flow& flow = *block.flow;
        const double snr = flow.snr * (static_cast<double>(m_format.prbs) /
                                       m_format.PoweredPrbs(direction, block.allocation.prbs));
        // Chase combining: the copies' SINRs add up.
        block.combinedSinr += m_air != nullptr ? m_air->Sinr(block.allocation) : snr;
        const double sinrDb =
            block.combinedSinr == flow.snr ? flow.snrDb : ToDb(block.combinedSinr);
        const bool decoded = m_random.Chance(m_format.SuccessChance(
            link.sizes[block.kind], block.level, block.allocation.prbs, sinrDb));
        if (decoded || (++block.attempts == kMaxAttempts && !m_plan.reliable)) {
            Settle(block, decoded);
        } else {
            lane.failed.push_back(block);
        }
        lane.onAir.pop_front();
    }
}

void Cell::Settle(const Block& block, bool decoded) {
    Flow& flow = *block.flow;
    if (!decoded) {
        for (Queued& item : flow.queue) {
            item.damaged |= item.end > block.begin && item.end - item.parcel.bytes < block.end;
        }
    }
    std::erase(flow.openBlocks, block.begin);
    const int64_t settled = flow.openBlocks.empty() ? flow.taken : flow.openBlocks.front();
    for (; !flow.queue.empty() && flow.queue.front().end <= settled; flow.queue.pop_front()) {
        if (!flow.queue.front().damaged) {
            m_arrived.push_back(std::move(flow.queue.front().parcel));
        }
    }
}

void Cell::Schedule(Lane& lane, Direction direction) {
    const CellFormat::Link& link = m_format.links[direction];
    for (; !lane.reportChances.empty() && lane.reportChances.front().slot <= m_slot;
         lane.reportChances.pop_front()) {
        Report(lane, link, *lane.reportChances.front().flow, m_slot);
    }
    for (; !lane.requests.empty() && lane.requests.front().slot <= m_slot;
         lane.requests.pop_front()) {
        Flow& flow = *lane.requests.front().flow;
        if (std::exchange(flow.known, lane.requests.front().end) == flow.granted) {
            lane.waiting.push_back(&flow);
        }
    }
    const int kind = link.pattern[m_slot % link.pattern.size()];
    if (kind < 0) {
        return;
    }
    int used = Repeat(lane, kind);
    const BlockSizes& sizes = link.sizes[kind];
    m_ranking.clear();
    for (Flow* flow : lane.waiting) {
        const int64_t elapsed = m_slot - std::exchange(flow->servedSlot, m_slot);
        flow->served *=
            elapsed == 1 ? 1 - kSmoothing
                         : Exp(-kSmoothing * static_cast<float>(std::min<int64_t>(elapsed, 2000)));
        if (flow->level != CellFormat::kNoLevel && flow->joinedSlot <= m_slot) {
            const double rate = sizes.bytes[flow->level].back();
            m_ranking.emplace_back(flow->served / rate, flow);
        }
    }
    const size_t grants = std::min<size_t>(m_ranking.size(), CellFormat::kMaxGrants);
    for (size_t grant = 0; grant < grants && used < m_format.prbs; ++grant) {
        const auto next = m_ranking.begin() + static_cast<ptrdiff_t>(grant);
        std::iter_swap(next, std::ranges::min_element(next, m_ranking.end(), {},
                                                      &std::pair<double, Flow*>::first));
        Flow& flow = *next->second;
        const auto [level, prbs, bytes] = Grant(grant, link, kind, m_format.prbs - used);
        flow.granted = std::min(flow.known, flow.granted + bytes);
        // A user that lowers its MCS to get more PRBs is charged for the PRBs.
        flow.served += kSmoothing * sizes.bytes[flow.level][prbs];
        // A share that is larger than was asked for also takes what has come since.
        const int64_t ready =
            link.grant == CellFormat::Grant::kEqualShare ? flow.queued : flow.known;
        if (ready > flow.taken) {
            const int64_t begin = std::exchange(flow.taken, std::min(ready, flow.taken + bytes));
            flow.openBlocks.push_back(begin);
            Transmit(lane,
                     {&flow, begin, flow.taken, kind, level, {flow.vehicle, direction, 0, 0, prbs}},
                     used);
        }
        // An uplink block also carries a report, which spares a scheduling request.
        Report(lane, link, flow, m_slot);
        used += prbs;
    }
    std::erase_if(lane.waiting, [](const Flow* flow) { return flow->granted == flow->known; });
}

int Cell::Repeat(Lane& lane, int kind) {
    int used = 0;
    for (auto block = lane.failed.begin();
         block != lane.failed.end() && block->allocation.slot + kHarqRoundTripSlots <= m_slot;) {
        if (block->kind == kind && used + block->allocation.prbs <= m_format.prbs) {
            Transmit(lane, *block, used);
            used += block->allocation.prbs;
            block = lane.failed.erase(block);
        } else {
            ++block;
        }
    }
    return used;
}

void Cell::Transmit(Lane& lane, Block block, int firstPrb) {
    block.allocation.slot = m_slot;
    block.allocation.firstPrb = firstPrb;
    if (m_air != nullptr) {
        m_air->Transmit(block.allocation);
    }
    lane.onAir.push_back(block);
}

CellFormat::Shape Cell::Grant(size_t place, const CellFormat::Link& link, int kind,
                              int freePrbs) const {
    const Flow& flow = *m_ranking[place].second;
    if (link.PowerLimited()) {
        return m_format.FitUplink(flow.snrDb, flow.Ungranted(), UplinkAllowance(place, freePrbs));
    }
    const BlockSizes& sizes = link.sizes[kind];
    int prbs = m_format.prbs;
    if (link.grant == CellFormat::Grant::kEqualShare) {
        prbs = std::max(kLeastEqualShare, prbs / static_cast<int>(m_ranking.size()));
    } else if (link.grant == CellFormat::Grant::kItsNeed) {
        prbs = sizes.PrbsFor(flow.level, flow.Ungranted());
    }
    prbs = std::min(prbs, freePrbs);
    return {flow.level, prbs, sizes.bytes[flow.level][prbs]};
}

int Cell::UplinkAllowance(size_t place, int freePrbs) const {
    // Beyond the width of its highest MCS, each PRB adds less than it would for another user. So
    // the user first leaves each of those after it their need, up to an equal share.
    const Flow& flow = *m_ranking[place].second;
    const BlockSizes& sizes = m_format.links[kUp].sizes.front();
    const int widest = m_format.WidestUplink(flow.level, flow.snrDb);
    if (widest >= freePrbs || sizes.bytes[flow.level][widest] >= flow.Ungranted()) {
        return freePrbs;
    }
    const auto grants =
        static_cast<int>(std::min<size_t>(m_ranking.size(), CellFormat::kMaxGrants) - place);
    const int share = (freePrbs + grants - 1) / grants;
    int left = freePrbs;
    for (size_t later = place + 1; later < m_ranking.size() && left > share; ++later) {
        const Flow& other = *m_ranking[later].second;
        left -= std::min(share, sizes.PrbsFor(other.level, other.Ungranted()));
    }
    return std::max({widest, share, left});
}

}  // namespace v2xgym
