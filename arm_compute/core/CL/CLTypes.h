/// @file
/// Plain types of the OpenCL back end.
#pragma once

namespace arm_compute
{
/// The driver that ACL's scheduler is told to expect. It makes no difference here.
enum class CLBackendType
{
    Native,
    Clvk
};

/// The choices in a launch that do not affect the accuracy. Each is a wish, which is clamped to
/// what the kernel and the tensor allow.
struct CLLaunchShape
{
    unsigned int work_group;      ///< Work-items in a work-group.
    unsigned int segment_bytes;   ///< The least that neighbouring work-items read in one piece.
    unsigned int groups_per_unit; ///< Work-groups that a compute unit should be given. Fewer mean a split.

    bool operator==(const CLLaunchShape &other) const
    {
        return work_group == other.work_group && segment_bytes == other.segment_bytes &&
               groups_per_unit == other.groups_per_unit;
    }
};
} // namespace arm_compute
