#include "core/clock.h"

#include <algorithm>

#include <ns3/default-simulator-impl.h>
#include <ns3/global-value.h>
#include <ns3/priority-queue-scheduler.h>
#include <ns3/rng-seed-manager.h>
#include <ns3/simulator.h>
#include <ns3/uinteger.h>

#include "core/random.h"

namespace v2xgym {
namespace {

using ns3::EventId;
using ns3::EventImpl;
using ns3::Time;

ns3::Ptr<ns3::SimulatorImpl> NewEventQueue() {
    ns3::ObjectFactory scheduler;
    scheduler.SetTypeId(ns3::PriorityQueueScheduler::GetTypeId());
    auto events = ns3::CreateObject<ns3::DefaultSimulatorImpl>();
    events->SetScheduler(scheduler);
    return events;
}

class ForwardingSimulator : public ns3::SimulatorImpl {
  public:
    void Select(ns3::SimulatorImpl* events) { m_to = events; }
    /// Between worlds, calls go to a queue that is never run.
    void SelectNone() { m_to = ns3::PeekPointer(m_idle); }

    void Destroy() override { m_to->Destroy(); }
    bool IsFinished() const override { return m_to->IsFinished(); }
    void Stop() override { m_to->Stop(); }
    EventId Stop(const Time& delay) override { return m_to->Stop(delay); }
    EventId Schedule(const Time& delay, EventImpl* event) override {
        return m_to->Schedule(delay, event);
    }
    void ScheduleWithContext(uint32_t context, const Time& delay, EventImpl* event) override {
        m_to->ScheduleWithContext(context, delay, event);
    }
    EventId ScheduleNow(EventImpl* event) override { return m_to->ScheduleNow(event); }
    EventId ScheduleDestroy(EventImpl* event) override { return m_to->ScheduleDestroy(event); }
    void Remove(const EventId& id) override { m_to->Remove(id); }
    void Cancel(const EventId& id) override { m_to->Cancel(id); }
    bool IsExpired(const EventId& id) const override { return m_to->IsExpired(id); }
    void Run() override { m_to->Run(); }
    Time Now() const override { return m_to->Now(); }
    Time GetDelayLeft(const EventId& id) const override { return m_to->GetDelayLeft(id); }
    Time GetMaximumSimulationTime() const override { return m_to->GetMaximumSimulationTime(); }
    void SetScheduler(ns3::ObjectFactory factory) override { m_to->SetScheduler(factory); }
    uint32_t GetSystemId() const override { return m_to->GetSystemId(); }
    uint32_t GetContext() const override { return m_to->GetContext(); }
    uint64_t GetEventCount() const override { return m_to->GetEventCount(); }

  private:
    ns3::Ptr<ns3::SimulatorImpl> m_idle = NewEventQueue();
    ns3::SimulatorImpl* m_to = ns3::PeekPointer(m_idle);
};

ForwardingSimulator& Forwarder() {
    // ns-3 holds a reference until the process ends.
    static ForwardingSimulator* const forwarder = [] {
        const auto created = ns3::CreateObject<ForwardingSimulator>();
        ns3::Simulator::SetImplementation(created);
        return ns3::PeekPointer(created);
    }();
    return *forwarder;
}

}  // namespace

Clock::Clock(uint64_t seed) : m_events(NewEventQueue()), m_seed(seed) {
    StartStep(0);
}

void Clock::StartStep(int step) const {
    Select();
    // RngSeedManager::SetRun would search for this value by its name in every step.
    static ns3::GlobalValue& run =
        **std::find_if(ns3::GlobalValue::Begin(), ns3::GlobalValue::End(),
                       [](const ns3::GlobalValue* value) { return value->GetName() == "RngRun"; });
    run.SetValue(ns3::UintegerValue(step == 0 ? m_seed : Mix64(Mix64(m_seed) + step)));
    ns3::RngSeedManager::ResetNextStreamIndex();
}

Clock::~Clock() {
    Select();
    m_events->Destroy();
    m_events->Dispose();
    Forwarder().SelectNone();
}

void Clock::Select() const {
    Forwarder().Select(ns3::PeekPointer(m_events));
}

}  // namespace v2xgym
