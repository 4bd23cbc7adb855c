#include "tests/support/unit.h"

#include "proto/samplers.h"

TEST(every_sampler_of_the_schema_has_a_row_of_its_name)
{
    const ProtobufCEnumDescriptor *schema = &np__sampling__sampler__descriptor;
    assert_null(sampler_kind_of(NP__SAMPLING__SAMPLER__AUTO));
    for (unsigned i = 1; i < schema->n_values; i++) {
        g_autofree char *name = g_ascii_strdown(schema->values[i].name, -1);
        const SamplerKind *kind = sampler_kind_named(name);
        require(kind);
        assert_ptr_equal(kind, sampler_kind_of(schema->values[i].value));
    }
}

TEST(the_events_of_an_unknown_sampler_tell_what_it_samples)
{
    Np__SampledEvent event = NP__SAMPLED_EVENT__INIT, *events[] = {&event};
    Np__Sampling sampling = NP__SAMPLING__INIT;
    sampling.sampler = 99;
    sampling.events = events;
    sampling.n_events = 1;
    assert_string_equal(sampling_name(&sampling), "unknown");
    assert_false(sampling_is_hardware(&sampling));
    event.loads = true;
    assert_true(sampling_is_hardware(&sampling));
    sampling.sampler = NP__SAMPLING__SAMPLER__TIMER;
    assert_false(sampling_is_hardware(&sampling));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_sampler_of_the_schema_has_a_row_of_its_name),
        cmocka_unit_test(the_events_of_an_unknown_sampler_tell_what_it_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
