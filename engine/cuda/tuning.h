#ifndef GEARSHIFT_ENGINE_CUDA_TUNING_H_
#define GEARSHIFT_ENGINE_CUDA_TUNING_H_

#include <cstdint>

namespace ge::cuda {

// The sizes of tiles and blocks, and where one kernel gives way to another.
// They affect only speed and the order of summation. All are estimates: none
// was timed on a GPU. Counts of threads are powers of two, from 32 to 1024.
struct Tuning {
  int block_threads = 256;  // Where nothing below says otherwise.

  // A transposed tile is one warp wide, so that a warp moves one row.
  int transpose_tile = 32;
  // With a shorter axis, over three quarters of a tile would be empty.
  int64_t min_transposed_extent = 8;

  // A reduction along rows gives each result 4 threads, a warp or a block.
  int64_t max_row_for_four_threads = 16;
  int64_t max_row_for_warp = 1024;
  // One down columns gives each 1 thread, 8, or 64 if there are too few results
  // to fill the GPU.
  int64_t max_column_for_one_thread = 8;
  int64_t max_column_for_eight_threads = 512;
  int64_t results_that_fill_the_gpu = 4096;

  // A norm or a softmax gives a warp to a row that needs at most so many loads
  // from each thread, and a block to a longer one.
  int64_t max_loads_in_warp_row = 8;
  int warp_rows_in_block = 4;

  // The product that no library takes has a thread for each element of a tile.
  int product_tile = 16;
  // Windows up to 7 by 7 are unrolled. The limit bounds the code's size.
  int64_t max_unrolled_taps = 49;

  // A product by packed weights reads them as they are for up to so many rows.
  // For more, it unpacks them for cuBLASLt, in slices of this size.
  int64_t max_packed_rows = 16;
  int64_t unpacked_slice_bytes = 32 << 20;
  int packed_tile_rows = 4;
  int packed_warp_columns = 2;

  // Attention's tiles start at these sizes, and are halved until they fit.
  int attention_rows = 64;
  int attention_keys = 64;
  int attention_keys_in_float32 = 32;
  // With so few queries, a tile would be nearly empty. The keys are then split
  // among warps, about enough of them to fill the GPU.
  int64_t max_queries_for_split_keys = 4;
  int64_t warps_that_fill_the_gpu = 2048;
  int64_t max_key_shares = 64;
  int split_key_threads = 128;

  int sampler_threads = 512;
};

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_TUNING_H_
