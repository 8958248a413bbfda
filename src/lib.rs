//! Run compute kernels on AMD GPUs straight through `/dev/kfd`.
