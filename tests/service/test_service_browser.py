"""A study from Prefect's form to MLflow's comparison, by clicks alone."""

import re
import signal
from datetime import UTC, datetime

import pytest
from browser import chromium_page
from running import eventually

pytestmark = pytest.mark.service


def fill_in_study(form, name, metric):
    form.get_by_label("Data file").fill("houses.csv")
    form.get_by_label("Target column").fill("price")
    form.get_by_label("Study name").fill(name)
    form.get_by_label("Study file").fill("small.toml")
    form.get_by_role("button", name="Select Metric").click()
    form.page.get_by_role("option", name=metric, exact=True).click()


def run_from_the_form(up, page, deployment_page):
    page.goto(f"{deployment_page}/run")
    fill_in_study(page.get_by_role("main"), "by hand", "mae")
    with page.expect_response("**/create_flow_run") as created:
        page.get_by_role("button", name="Submit").click()
    flow_run_id = created.value.json()["id"]
    run = up.complete(flow_run_id)
    assert (run["run_name"], run["params"]["metric"], run["params"]["repeats"]) == ("by hand", "mae", "1")

    page.goto(run["tags"]["prefect.flow_run_url"])
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_role("link", name="verdict").click()
    page.get_by_role("cell", name="average", exact=True).wait_for()
    return flow_run_id, page.get_by_role("link", name="Report", exact=True).get_attribute("href")


def add_schedule(page, deployment_page):
    page.goto(deployment_page)
    page.get_by_role("button", name="Schedule").first.click()
    dialog = page.get_by_role("dialog", name="Add Schedule")
    fill_in_study(dialog, "on schedule", "rmse")
    dialog.get_by_role("textbox", name="Value", exact=True).fill("20")
    dialog.get_by_role("combobox", name="Interval").click()
    page.get_by_role("option", name="Seconds").click()
    dialog.get_by_role("button", name="Save").click()
    page.get_by_text("Every 20 seconds").wait_for()


def test_a_study_is_run_and_scheduled_in_prefect_and_compared_in_mlflow(up):
    small = 'models = ["linear", "additive"]\nensembles = ["average"]\nrepeats = 1'
    (up.folder / "small.toml").write_text(small)
    deployment_id = up.deployment("compare")["id"]
    deployment_page = f"{up.prefect_ui}/deployments/deployment/{deployment_id}"
    with chromium_page(1600, 1000) as page:
        page.set_default_timeout(90_000)
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        flow_run_id, report = run_from_the_form(up, page, deployment_page)
        add_schedule(page, deployment_page)
        (schedule,) = up.deployment("compare")["schedules"]

        assert up.stop(signal.SIGTERM) == 0
        restarted = datetime.now(UTC).isoformat()
        up.start()

        assert up.deployment("compare")["schedules"] == [schedule]
        page.reload()
        page.get_by_text("Every 20 seconds").wait_for()
        fired = {"name": {"any_": ["on schedule"]}, "start_time": {"after_": restarted}}
        scheduled = eventually(lambda: up.flow_runs(**fired), "the schedule to fire")[-1]
        up.prefect("DELETE", f"/deployments/{deployment_id}/schedules/{schedule['id']}")
        assert scheduled["auto_scheduled"]

        page.goto(report)
        page.frame_locator("iframe").get_by_role("heading", name=re.compile("^Ship ")).wait_for()
        run = up.complete(scheduled["id"])
        page.goto(re.search(r"\[Runs table]\((.*?)\)", up.verdict(flow_run_id))[1])
        for name in ("by hand", "on schedule"):
            row = page.get_by_role("row").filter(has=page.get_by_role("link", name=name, exact=True))
            row.first.get_by_role("checkbox").first.click()
        page.get_by_role("button", name="Compare", exact=True).click()
        page.get_by_role("heading", name="Comparing 2 Runs").wait_for()
        metrics = page.get_by_role("row").filter(has=page.get_by_text("metric", exact=True))
        assert sorted(metrics.first.inner_text().split()) == ["mae", "metric", "rmse"]
        assert run["status"] == "FINISHED"
    assert {url.split("/")[2].split(":")[0] for url in requested if url.startswith("http")} == {"127.0.0.1"}
