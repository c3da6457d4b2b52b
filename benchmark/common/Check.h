#pragma once

#include "benchmark/common/Problem.h"
#include "tests/support/Formulas.h"

namespace bench
{
enum class Strictness
{
    Contract, ///< normkit's accuracy contract.
    Peer      ///< Enough to show that it is the same operation, whatever is rounded on the way.
};

/// A problem whose outputs can be compared with the tests' float64 reference. A small tensor is compared whole. Of a
/// large one, the first, the last and a few other parts are, each made of whole groups or windows, and the rest is
/// probed for elements that were never written. A parameter's gradient may sum over more than a part, so gradients are
/// also compared with those of normkit's CPU back end, and a peer's only with those.
class CheckedProblem : public Problem
{
public:
    /// Throws the library's refusal if the workload is not valid.
    explicit CheckedProblem(const Workload &workload);

    /// Throws `std::runtime_error` if the outputs are wrong.
    void check(Strictness strictness = Strictness::Contract) const;
    /// Spoils the outputs, makes the call and checks. Returns the call.
    Call checked(Call call) const;

private:
    /// A sample, a channel and a position, or a number of each.
    using Point = std::array<int64_t, 3>;

    arm_compute::test::Values gather(Role role, const Point &origin, int64_t channel_step = 1) const;
    arm_compute::test::Results expect_at(const Point &origin) const;
    void check_part(Role role, const Point &origin, std::vector<arm_compute::test::Expected> expected,
                    double tolerance) const;

    Point _part;                                           ///< The size of each.
    std::map<Point, arm_compute::test::Results> _expected; ///< By their origins.
    std::map<Role, std::vector<float>> _cpu_gradients;
};
} // namespace bench
