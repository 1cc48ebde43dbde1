// The one native module. bridge/local.py is its only caller; _native.pyi gives its types.

#include <array>
#include <bit>
#include <dlfcn.h>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>
#include <ns3/environment-variable.h>

#include "core/batch.h"
#include "core/errors.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace v2xgym {
namespace {

static_assert(std::endian::native == std::endian::little, "arrays go on the wire as they are");

template <typename T>
std::span<const T> View(const nb::bytes& bytes) {
    if (bytes.size() % sizeof(T) != 0) {
        throw ProtocolError(
            Text(bytes.size(), " bytes are no array of ", sizeof(T), "-byte items."));
    }
    return {static_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

template <typename T>
nb::bytes Bytes(const std::vector<T>& array) {
    return nb::bytes(array.data(), array.size() * sizeof(T));
}

template <typename... Fields>
nb::object Dict(Fields&&... fields) {
    return nb::handle(reinterpret_cast<PyObject*>(&PyDict_Type))(std::forward<Fields>(fields)...);
}

template <typename Items, typename Convert>
nb::list List(const Items& items, Convert convert) {
    nb::list list;
    for (const auto& item : items) {
        list.append(convert(item));
    }
    return list;
}

/// Lets one thread at a time into ns-3. Other Python threads run meanwhile, so that a worker
/// notices its agent's death even in a long step.
class Turn {
    static inline std::mutex g_mutex;
    nb::gil_scoped_release m_release;
    std::scoped_lock<std::mutex> m_lock{g_mutex};
};

Blueprint MakeBlueprint(const std::string& scenario, Values values,
                        const std::map<std::string, nb::bytes>& tables) {
    for (const auto& [name, bytes] : tables) {
        const auto table = View<double>(bytes);
        values[name] = std::vector<double>(table.begin(), table.end());
    }
    const Turn turn;
    return {scenario, std::move(values)};
}

nb::object Describe(const Blueprint& blueprint) {
    const auto setting = [](const Declaration& s) {
        return Dict("name"_a = s.name, "kind"_a = s.kind, "unit"_a = s.unit, "help"_a = s.help,
                    "value"_a = s.value, "low"_a = s.range.low, "high"_a = s.range.high,
                    "choices"_a = s.choices, "in_force"_a = s.inForce);
    };
    const auto metric = [](const Metric& m) {
        constexpr std::array kBetter{"", "higher", "lower"};
        return Dict("name"_a = m.name, "unit"_a = m.unit, "help"_a = m.help,
                    "better"_a = kBetter.at(static_cast<size_t>(m.better)), "axis"_a = m.axis,
                    "points"_a = m.points, "of_road"_a = m.ofRoad);
    };
    const auto measurement = [](const Measurement& m) {
        return Dict("name"_a = m.name, "unit"_a = m.unit, "help"_a = m.help, "shape"_a = m.shape,
                    "columns"_a = m.columns, "whole_columns"_a = m.wholeColumns,
                    "always"_a = m.always);
    };
    const Interface& i = blueprint.interface;
    const auto cost =
        Dict("seconds"_a = i.cost.seconds, "lengths"_a = i.cost.lengths, "least"_a = i.cost.least,
             "growth"_a = i.cost.growth, "most_vehicles"_a = i.cost.mostVehicles);
    return Dict("agents"_a = i.agents, "agent_name"_a = i.agentName,
                "observation_size"_a = i.observationSize, "observation_low"_a = i.observationLow,
                "observation_high"_a = i.observationHigh, "actions"_a = i.actions,
                "notes"_a = i.notes, "headline"_a = i.headline, "beside"_a = i.beside,
                "pcap"_a = i.pcap, "cost"_a = cost, "scorer"_a = i.scorer, "physics"_a = i.physics,
                "declarations"_a = List(blueprint.settings, setting),
                "metrics"_a = List(i.metrics, metric),
                "measurements"_a = List(i.measurements, measurement));
}

nb::list Scenarios() {
    return List(Registry(), [](const auto& entry) {
        const ScenarioType& type = entry.second;
        const auto preset = [](const Preset& p) {
            return Dict("name"_a = p.name, "help"_a = p.help, "values"_a = p.values);
        };
        return Dict("name"_a = type.name, "summary"_a = type.summary,
                    "presets"_a = List(type.presets, preset));
    });
}

/// Runs a plug-in's initialisers, which register its scenario. Returns why not, if that fails.
std::string Load(const nb::bytes& library) {
    const char* path = library.c_str();
    const Turn turn;
    return dlopen(path, RTLD_LAZY | RTLD_LOCAL) != nullptr ? "" : dlerror();
}

/// A Batch that enters ns-3 only in its turn, also when it is destroyed.
class SharedBatch {
  public:
    SharedBatch(const Blueprint& blueprint, int64_t worlds, std::vector<int> measurements,
                bool observed) {
        const Turn turn;
        m_batch = std::make_unique<Batch>(blueprint, worlds, std::move(measurements), observed);
    }
    SharedBatch(const SharedBatch&) = delete;
    SharedBatch& operator=(const SharedBatch&) = delete;
    ~SharedBatch() { Close(); }

    nb::tuple Advance(const nb::bytes& actions, const nb::bytes& resets, const nb::bytes& seeds) {
        const auto actionView = View<int64_t>(actions);
        const auto resetView = View<uint32_t>(resets);
        const auto seedView = View<uint64_t>(seeds);
        {
            const Turn turn;
            if (!m_batch) {
                throw StateError("The environment is closed.");
            }
            m_batch->Advance(actionView, resetView, seedView);
        }
        const BatchState& state = m_batch->State();
        return nb::make_tuple(Bytes(state.observations), Bytes(state.rewards), Bytes(state.endings),
                              List(state.measurements, Bytes<double>), Bytes(state.tallies));
    }

    void Close() {
        const Turn turn;
        m_batch.reset();
    }

  private:
    std::unique_ptr<Batch> m_batch;
};

template <typename Error>
void RaiseAs(const char* name) {
    nb::object type = nb::module_::import_("v2xgym.errors").attr(name);
    nb::register_exception_translator(
        [](const std::exception_ptr& thrown, void* python) {
            try {
                std::rethrow_exception(thrown);
            } catch (const Error& error) {
                PyErr_SetString(static_cast<PyObject*>(python), error.what());
            }
        },
        type.release().ptr());
}

}  // namespace
}  // namespace v2xgym

NB_MODULE(_native, module) {
    using namespace v2xgym;
    nb::set_leak_warnings(false);  // an environment left open at exit is no fault
    // ns-3 reads this once, which is now, while bridge/local.py has taken it out of the
    // environment.
    ns3::EnvironmentVariable::GetDictionary("NS_ATTRIBUTE_DEFAULT");
    RaiseAs<SettingError>("SettingError");
    RaiseAs<ActionError>("ActionError");
    RaiseAs<StateError>("StateError");
    RaiseAs<ProtocolError>("ProtocolError");

    module.def("scenarios", &Scenarios);
    module.def("load", &Load);
    nb::class_<Blueprint>(module, "Blueprint")
        .def(nb::new_(&MakeBlueprint))
        .def("describe", &Describe);
    nb::class_<SharedBatch>(module, "Batch")
        .def(nb::init<const Blueprint&, int64_t, std::vector<int>, bool>())
        .def("advance", &SharedBatch::Advance)
        .def("close", &SharedBatch::Close);
}
