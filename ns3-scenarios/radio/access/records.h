// The `packets` measurement of the scenarios that use access links.
#pragma once

#include <string>

#include "core/scenario.h"
#include "radio/access/events.h"
#include "radio/access/message.h"

namespace v2xgym {

inline int AddPacketTable(Interface& interface, const std::string& what) {
    return interface.AddTable(
        "packets",
        "Each " + what + " that arrived, or was found lost, in the step; none at phy=ideal",
        {"vehicle", "site", "downlink", "bytes", "arrived", "sent_s", "ended_s"}, 5);
}

inline void RecordPacket(Rows& table, const Message& message, bool arrived) {
    table.Add(message.vehicle, message.site, message.direction == kDown, message.bytes, arrived,
              ToSeconds(message.sentNs), ToSeconds(NowNs()));
}

}  // namespace v2xgym
