hot += {
  'engine/cpu/classical': [['lookup.cc', 'packed_forest.cc', 'tree_ensemble.cc']],
}
