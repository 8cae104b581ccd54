# The program with kernels/cuda/ compiled for the CPU against tests/emulator/, for the tests alone. These
# objects come before the archive, so the linker takes them in place of its own.

EMULATED := $(patsubst %,$(BUILD)/obj/emulated/%.o,$(sort $(wildcard kernels/cuda/*.cu tests/emulator/*.cu)))

$(BUILD)/obj/emulated/%.cu.o: %.cu $(BUILD)/flags
	@echo "  c++  $<"
	@mkdir -p $(@D)
	@$(CXX) -x c++ -std=c++17 -O2 -g -Itests/emulator -I. -ffp-contract=off -fno-strict-aliasing -Wall -Wextra \
	    -Wno-unknown-pragmas -Wno-missing-field-initializers -MMD -MP -c -o $@ $<

$(BUILD)/emulated/heatfarm: $(CLI) $(EMULATED) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(LIBS) -lstdc++

$(BUILD)/emulated/test_library: $(BUILD)/obj/tests/unit/test_library.c.o $(EMULATED) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(LIBS) -lstdc++

.PHONY: emulated
emulated: $(BUILD)/emulated/heatfarm $(BUILD)/emulated/test_library
test: emulated
