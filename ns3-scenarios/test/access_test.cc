#include <cmath>
#include <string>
#include <vector>

#include "check.h"
#include "core/clock.h"
#include "core/random.h"
#include "radio/access/cell/cell.h"
#include "radio/access/events.h"
#include "radio/access/packet/site_loss.h"
#include "radio/access/plan.h"

using namespace v2xgym;

namespace {

AccessPlan PlanOf(Technology technology, Values values) {
    values.emplace("shadowing_db", 0.0);
    Settings settings(values, {});
    return {settings, {{technology, 0, 0, 1e4}}, true};
}

/// WINNER+ B1 in LOS beyond its breakpoint, between antennas of these effective heights.
double FarLossDb(double metres, double first, double second, double ghz) {
    return (40 * std::log10(metres)) + 7.56 - (17.3 * std::log10(first)) -
           (17.3 * std::log10(second)) + (2.7 * std::log10(ghz));
}

ns3::Ptr<ns3::MobilityModel> VehicleAt(double x) {
    const auto place = ns3::CreateObject<ns3::ConstantPositionMobilityModel>();
    place->SetPosition({x, 0, 1.5});
    return place;
}

void CheckWifiLoss(Technology technology, double siteHeight, double ghz, const Values& values,
                   double environment) {
    const AccessPlan plan = PlanOf(technology, values);
    const double vehicle = 1.5 - environment;
    const double toSite = FarLossDb(1200, siteHeight - environment, vehicle, ghz);
    CHECK_NEAR(-plan.GainDb(0, 0, {.x = 1200}), toSite, 1e-3);

    const auto full = ns3::CreateObject<SiteLoss>(plan, technology, 0);
    const auto site = ns3::CreateObject<SitePlace>(plan, 0);
    CHECK_NEAR(-full->CalcRxPower(0, VehicleAt(1200), site), toSite, 1e-3);
    CHECK_NEAR(-full->CalcRxPower(0, site, VehicleAt(1200)), toSite, 1e-3);
    CHECK_NEAR(-full->CalcRxPower(0, VehicleAt(0), VehicleAt(200)),
               FarLossDb(200, vehicle, vehicle, ghz), 1e-3);
}

/// The uplink's bit/s of vehicles with these gains, which always have data.
std::vector<double> SaturatedRates(const AccessPlan& plan, const std::vector<double>& gainsDb) {
    constexpr double kSeconds = 4;
    constexpr int kPackets = 20'000;
    std::vector<double> rates(gainsDb.size());
    const Clock clock(0);
    Cell cell(plan, 0, 0, [&rates](const Cell::Parcel& parcel) {
        rates[parcel.message.vehicle] += 8 * kMaxPayloadBytes / kSeconds;
    });
    for (int vehicle = 0; const double gainDb : gainsDb) {
        cell.Join(vehicle);
        cell.SetGain(vehicle, gainDb);
        for (int packet = 0; packet < kPackets; ++packet) {
            cell.Send({{vehicle, kUp}, kMaxPayloadBytes + kUdpIpBytes + CellFormat::kHeaderBytes});
        }
        ++vehicle;
    }
    ns3::Simulator::Stop(ns3::Seconds(kSeconds));
    ns3::Simulator::Run();
    return rates;
}

}  // namespace

TEST(WifiLossIsWinnerB1AboveTheEnvironmentHeight) {
    CheckWifiLoss(Technology::kIeee80211p, 5, 5.89, {}, 1);
    CheckWifiLoss(Technology::kIeee80211p, 5, 5.89, {{"environment_height_m", 0.5}}, 0.5);
    CheckWifiLoss(Technology::kWlan, 10, 5.5, {}, 1);
    CheckWifiLoss(Technology::kWlan, 10, 5.5, {{"environment_height_m", 0.0}}, 0);
}

TEST(AWiderNrCarrierNeverLowersTheUplinkRate) {
    std::vector<AccessPlan> plans;
    for (const std::string mhz : {"10", "20", "40", "50", "100"}) {
        plans.push_back(PlanOf(Technology::kNr, {{"nr_mhz", mhz}}));
    }
    Random random(0, "gains");
    for (int draw = 0; draw < 5000; ++draw) {
        const double gainDb = random.Uniform(-145, -80);
        double narrower = 0;
        for (const AccessPlan& plan : plans) {
            const double rate = plan.Rate(0, kUp, gainDb, 1);
            CHECK(rate >= narrower * (1 - 1e-12));
            // The range is that of one PRB, so it is the same on every carrier.
            CHECK_EQUAL(rate > 0, plans.front().Rate(0, kUp, gainDb, 1) > 0);
            narrower = rate;
        }
    }
}

TEST(TheNrUplinkDeliversTheRateThatForecastsUse) {
    const AccessPlan plan = PlanOf(Technology::kNr, {});
    for (const double gainDb : {-80, -100, -110, -120}) {
        for (const int users : {1, 2, 5, 30}) {
            test::Moments rates;
            for (const double rate : SaturatedRates(plan, std::vector(users, gainDb))) {
                rates.Add(rate);
            }
            CHECK_NEAR(rates.Mean() / plan.Rate(0, kUp, gainDb, users), 1, 0.1);
        }
    }
}

TEST(AFarVehicleLeavesTheRestOfTheCarrierToANearOne) {
    const AccessPlan plan = PlanOf(Technology::kNr, {});
    const std::vector<double> rates = SaturatedRates(plan, {-80, -126});
    CHECK(rates[0] > 0.7 * plan.Rate(0, kUp, -80, 1));
    CHECK(rates[1] > 0.9 * plan.Rate(0, kUp, -126, 1));
}
