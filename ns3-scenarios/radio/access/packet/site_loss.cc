#include "radio/access/packet/site_loss.h"

#include <utility>

namespace v2xgym {

SitePlace::SitePlace(const AccessPlan& plan, int index) : site(index) {
    SetPosition({plan.sites[site].x, plan.sites[site].y, plan.RadioAt(site).siteHeight});
}

std::map<std::string, double> MacroLoss(const Radio& radio) {
    return {{"Exponent", kMacroExponent}, {"ReferenceLoss", MacroLossDb(1, radio.carrierGhz)}};
}

double SiteLoss::DoCalcRxPower(double dbm, ns3::Ptr<ns3::MobilityModel> a,
                               ns3::Ptr<ns3::MobilityModel> b) const {
    const auto* mast = dynamic_cast<const SitePlace*>(ns3::PeekPointer(a));
    if (mast == nullptr) {
        std::swap(a, b);
        mast = dynamic_cast<const SitePlace*>(ns3::PeekPointer(a));
    }
    const ns3::Vector here = a->GetPosition();
    const ns3::Vector there = b->GetPosition();
    if (!m_radio.cellular) {
        dbm -= m_radio.PathLossDb(Offset{there.x - here.x, there.y - here.y}.Length(), here.z,
                                  m_plan.environmentHeight);
    }
    return mast != nullptr
               ? dbm + m_plan.ExtraGainDb(m_seed, mast->site, there.x, there.y)
               : dbm - m_plan.BuildingLossDb(m_radio, {here.x, here.y}, here.z, {there.x, there.y});
}

}  // namespace v2xgym
