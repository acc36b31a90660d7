// Defines pick(), which reads an index and checks it against an extent. If it
// returns false, it has reported a fault.
// Needs: indices, fault, fault_code.

const auto pick = [&](I position, I extent, I& index) {
  const i64 given = indices[position];
  const i64 wrapped = given < 0 ? given + i64(extent) : given;
  index = I(wrapped);
  if (wrapped >= 0 && wrapped < i64(extent)) return true;
  Report(fault, fault_code);
  return false;
};
