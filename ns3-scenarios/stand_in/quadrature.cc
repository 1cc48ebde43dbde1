// The four functions that ns-3's 802.11b error model expects from GSL, which we cannot distribute.
// They keep GSL's names and arguments, and none of its code. cmake/bundle.cmake builds them.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <numbers>
#include <vector>

namespace {

struct Integrand {
    double (*function)(double x, void* parameters);
    void* parameters;
};

struct Panel {
    double from;
    double to;
    double area;
    double error;
};

constexpr int kFirstPanels = 8;

/// The five-point Gauss-Legendre rule, over angles whose tangent is x.
double Area(const Integrand& integrand, double from, double to) {
    constexpr std::array<std::array<double, 2>, 5> kNodesAndWeights{{
        {-0.9061798459386640, 0.2369268850561891},
        {-0.5384693101056831, 0.4786286704993665},
        {0.0, 0.5688888888888889},
        {0.5384693101056831, 0.4786286704993665},
        {0.9061798459386640, 0.2369268850561891},
    }};
    const double half = (to - from) / 2;
    double sum = 0;
    for (const auto& [node, weight] : kNodesAndWeights) {
        const double x = std::tan(from + (half * (1 + node)));
        sum += weight * integrand.function(x, integrand.parameters) * (1 + (x * x));
    }
    return half * sum;
}

Panel Measure(const Integrand& integrand, double from, double to) {
    const double middle = (from + to) / 2;
    const double area = Area(integrand, from, middle) + Area(integrand, middle, to);
    return {from, to, area, std::abs(area - Area(integrand, from, to))};
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

double gsl_cdf_ugaussian_P(double x) {
    return std::erfc(-x / std::numbers::sqrt2) / 2;
}

void* gsl_integration_workspace_alloc(std::size_t /*panels*/) {
    return new std::vector<Panel>;
}

void gsl_integration_workspace_free(void* workspace) {
    delete static_cast<std::vector<Panel>*>(workspace);
}

/// The integral from `from` to infinity. The worst panel is halved until the error is small enough.
/// The panels are densest around x = 0, where ns-3's integrand has its peak at every SINR.
int gsl_integration_qagiu(const Integrand* integrand, double from, double absoluteError,
                          double relativeError, std::size_t mostPanels, void* workspace,
                          double* result, double* error) {
    auto& panels = *static_cast<std::vector<Panel>*>(workspace);
    panels.clear();
    const double first = std::atan(from);
    const double width = ((std::numbers::pi / 2) - first) / kFirstPanels;
    for (int i = 0; i < kFirstPanels; ++i) {
        panels.push_back(Measure(*integrand, first + (i * width), first + ((i + 1) * width)));
    }
    // ns-3 raises the result to the power of a frame's symbols, which multiplies its error.
    constexpr double kMargin = 1e-3;
    for (;;) {
        *result = 0;
        *error = std::numeric_limits<double>::min();  // ns-3 takes 0 to mean that no symbol is lost
        for (const Panel& panel : panels) {
            *result += panel.area;
            *error += panel.error;
        }
        const double allowed = std::max(absoluteError, relativeError * std::abs(*result));
        if (*error <= kMargin * allowed || std::isnan(*error) || panels.size() >= mostPanels) {
            return *error <= allowed ? 0 : 1;
        }
        const auto worst = std::ranges::max_element(panels, {}, &Panel::error);
        const Panel whole = *worst;
        const double middle = (whole.from + whole.to) / 2;
        *worst = Measure(*integrand, whole.from, middle);
        panels.push_back(Measure(*integrand, middle, whole.to));
    }
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
