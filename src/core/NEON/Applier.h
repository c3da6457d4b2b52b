#pragma once

#include "src/core/NEON/Epilogue.h"
#include "src/core/NEON/Parameters.h"
#include "src/core/NEON/Source.h"
#include "src/core/NEON/TileStatistics.h"

namespace normkit::cpu
{
/// Writes a tile's output from its settled statistics. Each thread has its own.
///
/// The usual layer is one kernel call for each block. Mixed types, rare activations and far means take their
/// steps one after another, on pieces that stay in L1.
class Applier
{
public:
    Applier(const Work &work, const Tiling &tiling, const Source &source);
    Applier(const Applier &) = delete;
    Applier &operator=(const Applier &) = delete;
    ~Applier();

    /// Must follow each settling, once: it folds gamma and beta into statistics that are kept by lane.
    void prepare(TileStatistics &statistics);
    void apply(const TileStatistics &statistics, Share part);

private:
    void fuse_floats();
    void fuse_bytes();
    bool is_staged(const TileStatistics &statistics) const
    {
        return _fused == nullptr || statistics.needs_centring() || _source.needs_buffer();
    }
    void apply_piece(const TileStatistics &statistics, const Block &piece);
    void apply_staged(const TileStatistics &statistics, const Block &piece, const Map &whole) const;
    Affine parameters(Range range, size_t step, bool needs_padding);

    const Work &_work;
    const Tiling &_tiling;
    const Source &_source;
    Epilogue _activation;
    Form _form;
    MapKernel _fused = nullptr;
    float _fused_a; ///< The constants of its finish.
    float _fused_b;
    bool _only_scales = false; ///< Whether the fused kernel reads no shifts.
    bool _streams;
    ParameterReader _gamma;
    ParameterReader _beta;
};
} // namespace normkit::cpu
