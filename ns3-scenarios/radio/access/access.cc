#include "radio/access/access.h"

#include <utility>

#include "radio/access/events.h"

namespace v2xgym {

Access::Access(Context context)
    : m_context(std::move(context)),
      m_sites(m_context.mobility.Count(), kNoSite),
      m_attachments(m_sites.size()) {}

void Access::Attach(int vehicle, int site) {
    const int left = std::exchange(m_sites[vehicle], site);
    if (left == site) {
        return;
    }
    ++m_attachments[vehicle];
    if (left != kNoSite) {
        Leave(vehicle, left);
    }
    if (site != kNoSite) {
        Join(vehicle, site);
    }
}

void Access::Send(Message message) {
    message.sentNs = NowNs();
    message.site = m_sites[message.vehicle];
    message.attachment = m_attachments[message.vehicle];
    Carry(message);
}

void Access::Deliver(const Message& message) const {
    if (Current(message)) {
        m_context.receiver(message);
    }
}

std::unique_ptr<Access> NewAccess(Fidelity fidelity, Access::Context context) {
    if (fidelity == Fidelity::kIdeal) {
        return nullptr;
    }
    return (fidelity == Fidelity::kFull ? NewFullAccess : NewFastAccess)(std::move(context));
}

}  // namespace v2xgym
