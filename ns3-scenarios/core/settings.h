// Settings are declared by reading them: one call gives the name, default, range, unit and help,
// and returns the value. Python checks a user's values against these same declarations.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace v2xgym {

using Value = std::variant<bool, int64_t, double, std::string, std::vector<double>>;
using Values = std::map<std::string, Value>;

struct Preset {
    std::string name;
    std::string help;
    Values values;
};

struct Range {
    double low = 0;
    double high = 0;
};

struct Declaration {
    std::string name;
    std::string kind;  ///< flag, integer, real, choice or table
    std::string help;
    std::optional<Value> value;  ///< none for a table, and for a number that has no default
    std::string unit{};
    Range range{};
    std::vector<std::string> choices{};
    bool inForce = true;  ///< if not, it has no effect under the other settings
};

/// What the user gave, over the chosen preset, over the defaults.
class Settings {
  public:
    /// The first preset, if there is any, is the default one.
    Settings(Values given, const std::vector<Preset>& presets);

    /// Takes another preset for the settings that are still to be read, unless the user gave one.
    void PreferPreset(const std::string& name);

    bool Flag(const std::string& name, bool fallback, const std::string& help);
    int Integer(const std::string& name, int fallback, Range range, const std::string& unit,
                const std::string& help);
    double Real(const std::string& name, double fallback, Range range, const std::string& unit,
                const std::string& help);
    /// An array of numbers that the agent read from a file. Empty if none was given.
    std::span<const double> Table(const std::string& name, const std::string& help);
    /// The same for an array that comes with another file, and so is no setting of its own.
    [[nodiscard]] std::span<const double> Attachment(const std::string& name) const;
    /// A number that has no default. It is in force only if it is given.
    std::optional<double> Optional(const std::string& name, Range range, const std::string& unit,
                                   const std::string& help);

    /// One of `choices`, which are in the order of the enumeration.
    template <typename Enum>
    Enum Choice(const std::string& name, Enum fallback, const std::vector<std::string>& choices,
                const std::string& help) {
        return static_cast<Enum>(ChoiceIndex(name, static_cast<int>(fallback), choices, help));
    }

    [[nodiscard]] bool Given(const std::string& name) const { return m_given.contains(name); }
    [[nodiscard]] bool InPreset(const std::string& name) const { return m_preset.contains(name); }

    /// Replaces a declared number by one that follows from other settings; it must be in range.
    void Derive(const std::string& name, double value);

    /// Marks a declared setting as having no effect under the others.
    void Unset(const std::string& name);
    /// The same for those of these that are declared.
    void Unset(std::initializer_list<const char*> names);

    [[nodiscard]] const std::vector<Declaration>& Declarations() const { return m_declarations; }

  private:
    [[nodiscard]] const Value* Find(const std::string& name) const;
    [[nodiscard]] double Number(const std::string& name, double fallback) const;
    int ChoiceIndex(const std::string& name, int fallback, const std::vector<std::string>& choices,
                    const std::string& help);

    Values m_given;
    std::vector<Preset> m_presets;
    Values m_preset;
    std::vector<Declaration> m_declarations;
};

}  // namespace v2xgym
