#pragma once

#include "tools/Array.h"
#include "tools/Job.h"

namespace normkit::cli
{
/// A job's arrays: those that it reads from files, and room for those that its layer writes. Types that the library
/// does not take for the layer, or not together, pass through F32.
class Tensors
{
public:
    /// The job must outlive this object.
    explicit Tensors(const Job &job);

    /// The layer and the arrays, as the C interface is to be given them.
    const normkit_options &options() const { return _options; }
    const std::vector<normkit_tensor> &views() const { return _views; }

    /// Turns what the layer wrote into what the files are to hold. The views end here.
    void finish();

    const Array &operator[](normkit_role role) const;

    /// Such as "f16 (2, 3)".
    std::string describe_file(normkit_role role) const;

private:
    void read_files();
    void widen(normkit_role role);
    void make_room(normkit_role role);

    const Job &_job;
    normkit_options _options;
    normkit_type _output_type;
    Arrays _arrays;                                    ///< Lacks the output if that takes the input's place.
    std::map<normkit_role, std::string> _descriptions; ///< Of the files that were read.
    std::vector<double> _centres;
    std::vector<normkit_tensor> _views;
};
} // namespace normkit::cli
