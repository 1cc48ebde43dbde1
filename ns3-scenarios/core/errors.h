// Refusals that reach Python as the v2xgym error of the same name.
#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace v2xgym {

/// The parts as one string, each written as a stream would write it.
template <typename... Parts>
std::string Text(const Parts&... parts) {
    std::ostringstream text;
    (text << ... << parts);
    return text.str();
}

/// A time or coordinate with all its digits, which a stream would cut to six.
inline std::string Plain(double number) {
    std::ostringstream text;
    text.precision(12);
    text << number;
    return text.str();
}

struct SettingError : std::invalid_argument {
    using std::invalid_argument::invalid_argument;
};

struct ActionError : std::invalid_argument {
    using std::invalid_argument::invalid_argument;
};

struct StateError : std::logic_error {
    using std::logic_error::logic_error;
};

struct ProtocolError : std::invalid_argument {
    using std::invalid_argument::invalid_argument;
};

}  // namespace v2xgym
