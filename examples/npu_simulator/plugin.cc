// Makes the simulator a plug-in, for the command and for Python.
#include "simulator.h"

ge::Status ge::ext::InitPlugin() { return npu::RegisterSimulator(); }
