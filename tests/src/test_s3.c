/* Addresses, settings and signatures, as strings. Nothing here connects to anything. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/remote/address.h"
#include "src/remote/s3/sign.h"
#include "src/remote/s3/xml.h"
#include "tests/support/unit.h"

static void addresses_are_split_or_refused(void **state)
{
    static const char *const bad[] = {"s3://",         "s3:///a",    "s3://a:b@c/d", "s3://b/a//c",
                                      "s3://b/a/../c", "s3://b?x/a", "b/a"};
    cf_address address;

    (void)state;
    assert_int_equal(cf_address_parse("s3://my.bucket/a b/c//", &address, NULL), 0);
    assert_string_equal(address.bucket, "my.bucket");
    assert_string_equal(address.key, "a b/c");
    for (size_t i = 0; i < CF_COUNT(bad); i++)
        assert_int_equal(cf_address_parse(bad[i], &address, NULL), -EINVAL);
}

static void assert_url(char *region, char *endpoint, char *style, const char *bucket,
                       const char *expected)
{
    const cf_s3_settings settings = {
        {[CF_S3_REGION] = region, [CF_S3_ENDPOINT] = endpoint, [CF_S3_STYLE] = style}};
    cf_buf url = {0};

    assert_int_equal(cf_s3_settings_url(&settings, bucket, &url), 0);
    assert_string_equal(url.data, expected);
    cf_buf_free(&url);
}

static void both_styles_of_address_are_computed(void **state)
{
    (void)state;
    assert_url("eu-west-1", NULL, NULL, "b-1", "https://b-1.s3.eu-west-1.amazonaws.com");
    assert_url("eu-west-1", NULL, NULL, "a.b", "https://s3.eu-west-1.amazonaws.com/a.b");
    assert_url("cn-north-1", NULL, "path", "b", "https://s3.cn-north-1.amazonaws.com.cn/b");
    assert_url("auto", "http://host.invalid:9000/", NULL, "b", "http://host.invalid:9000/b");
    assert_url("auto", "https://host.invalid", "virtual", "b", "https://b.host.invalid");
}

/* The keys, the time and the result are those of the listing example in Amazon's manual. */
static void the_documented_signature_is_made(void **state)
{
    const cf_s3_settings settings = {{[CF_S3_KEY] = "AKIAIOSFODNN7EXAMPLE",
                                      [CF_S3_SECRET] = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
                                      [CF_S3_REGION] = "us-east-1"}};
    static const char expected[] =
        "Signature=34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7";
    cf_buf headers = {0};

    (void)state;
    assert_int_equal(cf_s3_sign(&settings, "GET",
                                "https://examplebucket.s3.amazonaws.com/?max-keys=2&prefix=J",
                                cf_bytes_of("", 0), 1369353600, &headers),
                     0);
    assert_non_null(memmem(headers.data, headers.len, expected, sizeof expected));
    cf_buf_free(&headers);
}

static void the_environment_wins_over_a_profile(void **state)
{
    char path[] = "/tmp/colfs-profile-XXXXXX";
    int fd = mkstemp(path);
    cf_s3_settings settings;

    (void)state;
    dprintf(fd, "[default]\nregion = wrong\n[profile work]\r\n# region = wrong\n"
                "sqs =\n  endpoint_url = http://wrong.invalid\ns3 =\n  addressing_style = virtual\n"
                "region=eu-west-1\r\naws_access_key_id = a\naws_secret_access_key = b\n"
                "aws_session_token = c\n[profile role]\nrole_arn = x\n");
    close(fd);
    clearenv();
    setenv("AWS_CONFIG_FILE", path, 1);
    setenv("AWS_PROFILE", "work", 1);
    assert_int_equal(cf_s3_settings_load(&settings, NULL), 0);
    assert_string_equal(settings.value[CF_S3_REGION], "eu-west-1");
    assert_string_equal(settings.value[CF_S3_STYLE], "virtual");
    assert_string_equal(settings.value[CF_S3_TOKEN], "c");
    assert_null(settings.value[CF_S3_ENDPOINT]);
    cf_s3_settings_free(&settings);

    setenv("AWS_PROFILE", "role", 1);
    assert_int_equal(cf_s3_settings_load(&settings, NULL), -ENOTSUP);
    cf_s3_settings_free(&settings);

    setenv("AWS_PROFILE", "work", 1);
    setenv("AWS_ACCESS_KEY_ID", "d", 1);
    assert_int_equal(cf_s3_settings_load(&settings, NULL), -EINVAL);
    cf_s3_settings_free(&settings);
    setenv("AWS_SECRET_ACCESS_KEY", "e", 1);
    assert_int_equal(cf_s3_settings_load(&settings, NULL), 0);
    assert_string_equal(settings.value[CF_S3_SECRET], "e");
    assert_null(settings.value[CF_S3_TOKEN]);
    cf_s3_settings_free(&settings);
    unlink(path);
}

static void an_element_is_found_by_its_whole_name(void **state)
{
    static const char reply[] = "<KeyCount>1</KeyCount><Key a='b'>&lt;&#34;&#x41;&amp;</Key>";
    char text[8];

    (void)state;
    assert_true(cf_xml_text(cf_bytes_of(reply, strlen(reply)), "Key", text, sizeof text));
    assert_string_equal(text, "<\"A&");
    assert_false(cf_xml_text(cf_bytes_of(reply, strlen(reply)), "Key", text, 4));
    for (size_t len = 0; len < strlen(reply); len++)
        assert_false(cf_xml_text(cf_bytes_of(reply, len), "Key", text, sizeof text));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_are_split_or_refused),
        cmocka_unit_test(both_styles_of_address_are_computed),
        cmocka_unit_test(the_documented_signature_is_made),
        cmocka_unit_test(the_environment_wins_over_a_profile),
        cmocka_unit_test(an_element_is_found_by_its_whole_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
