cold += {
  'ir/sharding': [
    ['collectives.cc', 'plan.cc', 'shard.cc', 'shares.cc'],
  ],
}
