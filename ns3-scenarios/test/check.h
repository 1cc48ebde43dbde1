// TEST(Name) { ... } with CHECK and CHECK_NEAR. A failed check ends its test.
#pragma once

#include <cmath>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>

#include "core/errors.h"

namespace v2xgym::test {

inline std::map<std::string, void (*)()>& Tests() {
    static std::map<std::string, void (*)()> tests;
    return tests;
}

/// What a test writes here is printed if it fails, or if the command line names it.
inline std::ostringstream& Notes() {
    static std::ostringstream notes;
    return notes;
}

inline void CheckNear(double value, double expected, double tolerance, const char* what, int line) {
    if (!(std::abs(value - expected) <= tolerance)) {
        throw std::runtime_error(
            Text("line ", line, ": ", what, " is ", value, ", not ", expected, " +- ", tolerance));
    }
}

/// Mean and standard deviation of what is added.
struct Moments {
    void Add(double value) {
        sum += value;
        squares += value * value;
        ++count;
    }
    [[nodiscard]] double Mean() const { return sum / count; }
    [[nodiscard]] double Deviation() const { return std::sqrt(squares / count - Mean() * Mean()); }

    double sum = 0;
    double squares = 0;
    double count = 0;
};

}  // namespace v2xgym::test

#define TEST(name)                                                                 \
    static void name();                                                            \
    static const bool k##name = v2xgym::test::Tests().emplace(#name, name).second; \
    static void name()

#define CHECK_NEAR(value, expected, tolerance) \
    v2xgym::test::CheckNear((value), (expected), (tolerance), #value, __LINE__)
#define CHECK_EQUAL(value, expected) CHECK_NEAR(value, expected, 0)
#define CHECK(condition) CHECK_EQUAL(static_cast<bool>(condition), true)
