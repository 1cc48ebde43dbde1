// The `packets` measurement of the scenarios that use access links.
#pragma once

#include <string>
#include <vector>

#include "core/scenario.h"
#include "radio/access/events.h"
#include "radio/access/message.h"

namespace v2xgym {

/// With a trace, the rows also say which vehicle is in the place.
inline int AddPacketTable(Interface& interface, const std::string& what, bool withIds) {
    std::vector<std::string> columns{"vehicle", "site", "downlink", "bytes", "arrived"};
    if (withIds) {
        columns.emplace_back("vehicle_id");
    }
    const auto wholeColumns = static_cast<int>(columns.size());
    columns.insert(columns.end(), {"sent_s", "ended_s"});
    return interface.AddTable(
        "packets",
        "Each " + what + " that arrived, or was found lost, in the step; none at phy=ideal",
        columns, wholeColumns);
}

inline void RecordPacket(Rows& table, const Message& message, int vehicleId, bool arrived) {
    table.Add(message.vehicle, message.site, message.direction == kDown, message.bytes, arrived);
    if (table.WantsWholeCell()) {
        table.Add(vehicleId);
    }
    table.Add(ToSeconds(message.sentNs), ToSeconds(NowNs()));
}

}  // namespace v2xgym
