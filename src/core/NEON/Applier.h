#pragma once

#include "src/core/NEON/ApplyMethod.h"
#include "src/core/NEON/TileStatistics.h"

#include <optional>

namespace normkit::cpu
{
/// Writes a tile's output from its statistics. Each thread has its own.
///
/// The usual layer is one kernel call for each block. Mixed types, rare activations and rescaled groups take their
/// steps one after another, on pieces that stay in L1.
class Applier
{
public:
    Applier(const Invocation &invocation, const Tiling &tiling, const ApplyMethod &method, const Prologue &prologue,
            const Workspace &workspace);
    Applier(const Applier &) = delete;
    Applier &operator=(const Applier &) = delete;
    ~Applier();

    /// Must follow each change to the statistics, and each use of the workspace by a `Measurer`.
    void prepare(const TileStatistics &statistics);
    void apply(Share part);

private:
    /// A map's coefficients, for the first element of a block.
    struct Coefficients
    {
        Affine first;
        const void *pivots;   ///< Null for zeros.
        const float *factors; ///< Null for ones. They are indexed like the pivots, and multiply x alone.
        Affine second;
        bool are_halves;

        Coefficients from(Form form, size_t row, size_t lane) const;
    };

    Coefficients spread(Range groups, size_t times, size_t copies) const;
    /// A rescaled group is written in steps that always add a beta.
    bool reads_missing_beta() const { return _method.only_scales && _statistics->centres() != nullptr; }
    Affine parameters(size_t first, size_t lanes, size_t rows, size_t step);
    Affine row_parameters(size_t first, size_t lanes, size_t rows, size_t step);
    void compose(Coefficients &floats, const Affine &by, size_t count, size_t array) const;
    bool make_halves(const Coefficients &floats, const Affine &by, size_t count, Coefficients &halves) const;
    void apply_lanes(const Block &block);
    void apply_rows(const Block &block);
    void write_each_run(const Block &block, const Coefficients &floats, const Coefficients *halves);
    void write_rows(const Block &block, const Coefficients &coefficients);
    void write_flattened(const Block &block, const Coefficients &coefficients);
    void write(const Block &block, const Coefficients &coefficients) const;
    void write_in_pieces(const Block &block, Coefficients coefficients) const;
    MapKernel kernel_for(const Coefficients &coefficients) const;
    Map map_of(const Coefficients &coefficients, Rows input, Rows output, size_t lanes, size_t rows) const;
    void run_steps(const Map &whole, const Coefficients &coefficients, const Block &block) const;
    void gate_huge_values(const Map &whole, const Coefficients &coefficients) const;

    const Invocation &_invocation;
    const Tiling &_tiling;
    const ApplyMethod &_method;
    const Prologue &_prologue;
    const Workspace &_workspace;
    const TileStatistics *_statistics = nullptr;
    bool _streams = false;
    bool _stores_sum;
    bool _may_use_halves;
    ParameterReader _gamma;
    ParameterReader _beta;
    std::optional<ParameterReader> _half_gamma; ///< These two, if they follow by lane in F16 arithmetic.
    std::optional<ParameterReader> _half_beta;
    Coefficients _by_slot; ///< Of an Across tile.
};
} // namespace normkit::cpu
