sources += files('collectives.cc', 'plan.cc', 'shard.cc', 'shares.cc')
