#pragma once

#include "benchmark/common/Problem.h"

namespace bench
{
enum class Strictness
{
    Contract, ///< normkit's accuracy contract.
    Peer      ///< Enough to show that it is the same operation, whatever is rounded on the way.
};

/// Compares a problem's outputs with the tests' float64 reference. A small tensor is compared whole. Of a large one,
/// the first, the last and a few other parts are, each made of whole groups or windows, and the rest is probed for
/// elements that were never written. A parameter's gradient may sum over more than a part, so gradients are also
/// compared with those of normkit's CPU back end, and a peer's only with those.
class Checker
{
public:
    /// Throws the library's refusal if the workload is not valid.
    explicit Checker(const Problem &problem);
    ~Checker();

    /// Throws `std::runtime_error` if the outputs are wrong.
    void check(Strictness strictness = Strictness::Contract) const;
    /// Spoils the outputs, makes the call and checks. Returns the call.
    Call checked(Call call, Strictness strictness = Strictness::Contract) const;

private:
    class Part;

    const Problem &_problem;
    std::vector<std::unique_ptr<Part>> _parts;
    std::map<Role, std::vector<float>> _cpu_gradients;
};
} // namespace bench
