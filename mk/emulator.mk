# The program with kernels/cuda/ compiled for the CPU against tests/emulator/, for the tests alone. These
# objects come before the library, so the linker takes them in place of its own.

EMULATED := $(patsubst %,$(BUILD)/obj/emulated/%.o,$(sort $(wildcard kernels/cuda/*.cu tests/emulator/*.cu)))

$(BUILD)/obj/emulated/%.cu.o: %.cu $(BUILD)/flags
	@echo "  c++  $<"
	@mkdir -p $(@D)
	@$(CXX) -x c++ -std=c++17 -O2 -g -Itests/emulator -I. -ffp-contract=off -fno-strict-aliasing -Wall -Wextra \
	    -Wno-unknown-pragmas -Wno-missing-field-initializers -MMD -MP -c -o $@ $<

$(BUILD)/emulated/heatfarm: $(CLI) $(EMULATED) $(LIBRARY)
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(LIBS) -lstdc++

test: $(BUILD)/emulated/heatfarm
