// Defines unpack(), which reads 32 neighbours in a row of a block-quantised
// matrix, with zeros beyond its end. `first` is a multiple of 32.
// Needs: BITS, H for 16 bits, ALIGNED, ONE_SCALE, PACKED_ZEROS, the bytes
// `weights`, scales?, zeros?, levels?, depth, pitch, block, blocks, zero_pitch.

const auto unpack = [&](float (&w)[32], I row, I first) {
  constexpr u32 MASK = (1u << BITS) - 1;
  const I start = first / 8 * BITS;
  const u8* const bytes = weights + (row * pitch + start);
  u32 words[BITS] = {};
  if (ALIGNED) {
    Load(words, reinterpret_cast<const u32*>(bytes));
  } else {
    EACH(n, 4 * BITS) {
      if (start + n < pitch) words[n / 4] |= u32(bytes[n]) << n % 4 * 8;
    }
  }
  float scale = 1, zero = has_levels ? 0 : 1 << (BITS - 1);
  EACH(n, 32) {
    const bool inside = ALIGNED || first + n < depth;
    if (has_scales && inside && (n == 0 || !ONE_SCALE)) {
      const I b = (first + n) / block;
      scale = Widen(scales[row * blocks + b]);
      if (PACKED_ZEROS) {
        zero =
            u32(Widen(zeros[row * zero_pitch + b * BITS / 8])) >> b * BITS % 8 &
            MASK;
      } else if (has_zeros) {
        zero = Widen(zeros[row * blocks + b]);
      }
    }
    const u32 q = words[n * BITS / 32] >> n * BITS % 32 & MASK;
    const float value =
        BITS == 16 ? Widen(H{u16(q)})
                   : ((has_levels ? levels[q] : float(q)) - zero) * scale;
    w[n] = inside ? value : 0;
  }
};
