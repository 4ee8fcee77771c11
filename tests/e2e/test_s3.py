"""Repositories on a real S3 server."""

import re

import pytest

from driving import failure, listed, noise, result_of, shell, write_tree
from sites import assert_round_trip
from support import http_proxy, minio
from support.programs import ROOT

pytestmark = pytest.mark.in_memory


@pytest.fixture
def repo(bucket):
    write_tree({"tree/file": noise(10_000)})
    shell(f"barge init -r s3://{bucket}/main")
    return f"s3://{bucket}/main"


def test_a_long_listing_is_read_to_its_end(s3_server, bucket, repo):
    """A plus sign is in the prefix, and so in the token that continues the listing."""
    client = s3_server.client()
    repo += "+1"
    shell(f"barge init -r {repo}")
    for number in range(1010):
        client.put_object(Bucket=bucket, Key=f"main+1/packs/00/{number:032x}", Body=b"x")
    assert result_of(f"status -r {repo}")["backup_bytes"] == 1010


def test_tls_host_style_and_storage_class(scratch, s3_server, bucket, repo):
    certificate = http_proxy.make_certificate(scratch / "tls")
    write_tree({"tree/large": noise(200_000)})
    with http_proxy.running(s3_server.port, certificate) as proxy:
        options = f"--s3-endpoint s3.localhost:{proxy.port} --s3-style host"
        assert "--s3-ca-file" in failure(f"barge list -r {repo} {options}", 2)
        assert_round_trip(repo, f"{options} --s3-ca-file {certificate} "
                          "--s3-storage-class reduced_redundancy")
    assert proxy.requests[0] == "GET /main/barge-repository"
    assert {item["Key"].split("/")[1] for item in s3_server.client().list_objects_v2(Bucket=bucket)[
        "Contents"] if item["StorageClass"] == "REDUCED_REDUNDANCY"} == {"packs"}


def test_each_mistake_is_named_and_shows_no_secret(s3_server, repo):
    command = f"barge list --json -r {repo}"
    for line, code, words in [
        ("barge init --json -r s3://no-such-bucket/main", 2, "no such bucket"),
        (f"AWS_SECRET_ACCESS_KEY=x$AWS_SECRET_ACCESS_KEY {command}", 2, "credentials are refused"),
        (f"AWS_ACCESS_KEY_ID= {command}", 2, "no credentials"),
        (f"faketime -f +1h {command}", 1, "clock"),
        (f"{command} --s3-endpoint http://a:$AWS_SECRET_ACCESS_KEY@127.0.0.1", 2, "endpoint"),
        (f"{command}/other", 2, "not a barge repository"),
    ]:
        result = shell(line, code)
        assert words in result.stderr and s3_server.secret not in result.stdout + result.stderr


def test_the_guides_policy_backs_up_into_a_locked_bucket_and_destroys_nothing(s3_server, bucket):
    client = s3_server.client()
    locked = f"{bucket}-locked"
    client.create_bucket(Bucket=locked, ObjectLockEnabledForBucket=True)
    client.put_object_lock_configuration(Bucket=locked, ObjectLockConfiguration={
        "ObjectLockEnabled": "Enabled", "Rule": {"DefaultRetention": {"Mode": "COMPLIANCE",
                                                                      "Days": 1}}})
    policy = re.search(r"```json\n(.*?)```", (ROOT / "docs/guide/off-site.md").read_text(), re.S)[1]
    limited = s3_server.temporary_credentials(Policy=policy.replace(":::backups", f":::{locked}"))
    host = (f"AWS_ACCESS_KEY_ID={limited['AccessKeyId']}"
            f" AWS_SESSION_TOKEN={limited['SessionToken']}"
            f" AWS_SECRET_ACCESS_KEY={limited['SecretAccessKey']} barge")
    repo = f"s3://{locked}/main"
    shell(f"barge init -r {repo}")
    for size in (2_000_000, 100):
        write_tree({"tree/file": noise(size, size)})
        shell(f"{host} backup -r {repo} --files tree")
    assert "access is denied" in failure(f"{host} expire -r {repo} --keep-last 1", 1)
    assert len(listed(repo)) == 2
    shell(f"barge expire -r {repo} --keep-last 1 && barge verify -r {repo}")
    versions = client.list_object_versions(Bucket=locked, Prefix="main/packs/")
    assert (len(versions["Versions"]), len(versions["DeleteMarkers"])) == (2, 1)
    assert_round_trip(repo)


def test_the_buckets_region_is_followed(s3_proxy, repo):
    assert_round_trip(repo, "--s3-region us-west-2")
    s3_proxy.gate = lambda request: (
        None if minio.REGION in request.headers["Authorization"]
        else http_proxy.xml_error(301, "PermanentRedirect", x_amz_bucket_region=minio.REGION))
    assert_round_trip(repo, "--s3-region us-west-2")


def test_objects_are_encrypted_with_the_kms_key_on_request(s3_server, bucket, repo):
    assert_round_trip(repo, f"--s3-kms-key {minio.KMS_KEY}")
    client = s3_server.client()
    pack = client.list_objects_v2(Bucket=bucket, Prefix="main/packs/")["Contents"][0]["Key"]
    assert client.head_object(Bucket=bucket, Key=pack)["SSEKMSKeyId"].endswith(minio.KMS_KEY)


def test_a_conflict_is_tried_again_and_a_denial_is_passed_on(s3_proxy, repo):
    seen = set()

    def conflict_once(request):
        assert "If-Match" not in request.headers  # Servers disagree on the quotes of an ETag.
        if request.method == "PUT" and request.path not in seen:
            seen.add(request.path)
            return http_proxy.xml_error(409, "ConditionalRequestConflict")

    write_tree({"tree/big": noise(20_000_000)})
    s3_proxy.gate = conflict_once
    assert_round_trip(repo)
    s3_proxy.gate = lambda request: http_proxy.xml_error(
        403, "AccessDenied", "not authorized to perform: kms:Decrypt")
    assert "kms:Decrypt" in failure(f"barge list -r {repo}", 1)


def test_a_fetch_for_recovery_never_takes_an_outage_for_the_end_of_wal(s3_proxy, repo):
    s3_proxy.fault = lambda method, path: "503"
    shell(f"barge wal get -r {repo} --timeout 1s 000000010000000000000001 file", 200)
