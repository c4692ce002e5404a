"""One run of the gate, from reading the job to the review's result."""

import re
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from quorum.change.mirror import open_mirror
from quorum.change.model import Change
from quorum.change.remote import Remote
from quorum.ci.base_config import ConfigLoader, TrustedConfig, find_base_file, repository_path
from quorum.ci.cache_signing import refuse_planted_files, signer_for
from quorum.ci.commits import JobCommits
from quorum.ci.forges.choice import find_forge
from quorum.ci.forges.interface import Forge, ForgeContext, ForgeError, RetryLimits
from quorum.ci.interrupts import Interrupts
from quorum.ci.job import FULL_SHA, Job
from quorum.ci.overrides import MaintainerOverrides, read_overrides, unmatched_dismissals
from quorum.ci.permissions import Permissions
from quorum.ci.policy_file import fetch_policy
from quorum.ci.runners.choice import detect_job, find_runner
from quorum.ci.runners.interface import Log
from quorum.ci.settings import GateOptions, read_inputs
from quorum.ci.storage import CacheDirectory, RunStorage
from quorum.ci.unsigned import decide_with_unsigned_history
from quorum.ci.workspace import find_workspace, path_of, refuse_authorities_in
from quorum.config.model import Config
from quorum.errors import ChangeTooLargeError, QuorumError, UsageError, as_quorum_error
from quorum.evidence.scanner.sarif import read_leads
from quorum.library.reviewer import decide_change
from quorum.review.decision.decide import Decision, decide_unread
from quorum.review.options import Options
from quorum.review.result import Overruling, Result


class GateRun:
    """One run of the gate.

    Its public attributes hold what is known so far, so that an error can be reported too.
    """

    def __init__(
        self,
        options: GateOptions,
        env: Mapping[str, str],
        cwd: Path,
        log: Log,
        retry_limits: RetryLimits,
    ) -> None:
        self.job: Job | None = None
        self.runner = find_runner(env)
        self.forge = Forge()
        self.config: Config | None = None
        self.storage: RunStorage | None = None
        self.notes: list[str] = []
        self.unpatched: Result | None = None
        """The verdict, once only patches are left to make."""
        self.overruling = Overruling()
        self.is_advisory = False
        self.cleanup = ExitStack()
        self._inputs, self._input_error = read_inputs(env)
        self._options = self._inputs.apply_defaults_to(options, env)
        self._env = env
        self._workspace = find_workspace(env, cwd)
        self._loader = ConfigLoader(
            self._options,
            self._inputs.config_variables(env),
            self._workspace.untrusted,
            expects_policy=bool(self._inputs.policy),
        )
        self._log = log
        self._retry_limits = retry_limits

    def shorten_retries(self) -> None:
        self.forge.shorten_retries()

    def read_config(self) -> Config:
        """The config that a review would use. Nothing is posted."""
        job, origin = self._identify()
        return self._load(self._open(job, origin).with_job(job)).config

    def review(self, interrupts: Interrupts) -> Result:
        try:
            return self._review(interrupts)
        except (Exception, SystemExit):
            if self.config is None:
                # This may run a Python config again, for which a cancelled job has no time.
                interrupts.check()
                self.is_advisory = self._loader.is_advisory(has_valid_inputs=not self._input_error)
            raise

    def _review(self, interrupts: Interrupts) -> Result:
        job, origin = self._identify()
        # Start the check before anything can fail. If the head is only a name, git must resolve it.
        commits = None if FULL_SHA.fullmatch(job.head) else self._open(job, origin)
        head = commits.head() if commits else job.head
        self.forge.start(head)
        job = job if self._options.base else self.forge.retargeted(job)
        commits = (commits or self._open(job, origin)).with_job(job)

        trusted = self._load(commits)
        config = trusted.config
        # Load the history first: if the review then fails and a maintainer accepts that, the
        # findings of earlier runs must still block.
        self.storage = storage = self._open_storage(config, job, origin)
        overrides = self._read_comments(config, storage, commits)
        options = Options(
            allow_incomplete=self._options.allow_incomplete,
            store=storage.store,
            history=storage.history,
            leads=[lead for path in self._options.leads for lead in read_leads(path)],
            dismissals=overrides.dismissals,
            rechecks=overrides.rechecks,
            overruling=self.overruling,
            knows_earlier_reports=storage.knows_earlier_reports,
            acceptance=overrides.acceptance,
            accepting_comment=overrides.accepting_comment,
            config_commit=trusted.commit,
            repository=self.forge.repository or path_of(origin),
            pull_request=job.number,
            transcript_dir=self._options.transcript_dir,
        )
        try:
            if self._may_merge_failed_entries(commits.job):
                commits = commits.with_entries_ahead()
            change = commits.change(commits.head(), config.exclude)
            self._check_change(change)
            history, flags = storage.history_of(change), [*trusted.flags(change)]
            with self._log.progress() as on_progress:
                reviewing = replace(options, history=history, flags=flags, on_progress=on_progress)
                if config.fixes:
                    reviewing = replace(reviewing, on_decision=self._keep)
                decide = decide_change if storage.is_signed else decide_with_unsigned_history
                decision = interrupts.run(lambda: decide(change, config, reviewing))
        except Exception as error:
            unread = self._accepted(as_quorum_error(error), head, config, options)
            if unread is None:
                raise
            decision = unread
        storage.history = decision.history
        if decision.result.blocking:
            for sentence in unmatched_dismissals(overrides, decision.history):
                self._log.say(sentence)
        return decision.result

    def _keep(self, decision: Decision) -> None:
        assert self.storage
        self.storage.history, self.unpatched = decision.history, decision.result

    def save_history(self, *, passed: bool) -> None:
        """Call this just before the report is posted: only later comments count as replies."""
        storage = self.storage
        if storage is None:
            return
        conversation = self.forge.conversation()
        if conversation and not storage.history.is_dated:
            self.forge.renew_retries()
            with suppress(ForgeError):
                last_comment = max((each.id for each in conversation.comments()), default=0)
                storage.history = storage.history.dated(last_comment)
        try:
            storage.save(passed=passed)
        except QuorumError as error:
            self._warn(str(error))

    def _accepted(
        self, failure: QuorumError, head: str, config: Config, options: Options
    ) -> Decision | None:
        """The outcome of a review that could not run at all, if a maintainer has accepted that."""
        if options.acceptance is None or isinstance(failure, UsageError):
            return None
        # Without a history, accepting the failure would also drop findings already reported.
        if not options.knows_earlier_reports and self.forge.showed_findings(head):
            return None
        decision = decide_unread(failure, head, config, options)
        # If a passing failure still leaves the job red, report the error: it says to run again.
        is_lasting = isinstance(failure, ChangeTooLargeError)
        return decision if is_lasting or not decision.result.exit_code else None

    def _identify(self) -> tuple[Job, Remote | None]:
        self.job = job = detect_job(self.runner, self._options.base, self._options.head)
        refuse_authorities_in(self._workspace.untrusted, self._loader.env)
        origin = self._workspace.origin(job)
        context = ForgeContext(
            env=self._env,
            job=job,
            origin=origin,
            github_token=self._inputs.github_token,
            org_token=self._inputs.org_token,
            check_name=self._inputs.check_name,
            retry_limits=self._retry_limits,
            say=self._log.say,
            note=self._note,
        )
        self.forge = find_forge(context)
        self.cleanup.callback(self.forge.close)
        return job, origin

    def _open(self, job: Job, origin: Remote | None) -> JobCommits:
        forge = self.forge
        mirror = open_mirror(self._workspace.repository, forge.remote(origin))
        # A fork's copies of the branches are the author's to write.
        is_own = not job.upstream_url and forge.is_own_checkout(origin)
        return JobCommits(
            job=job,
            mirror=self.cleanup.enter_context(mirror),
            head_ref=forge.head_ref(job),
            checkout=self._workspace if is_own else None,
            note=self._note,
        )

    def _read_comments(
        self, config: Config, storage: RunStorage, commits: JobCommits
    ) -> MaintainerOverrides:
        """Also sets `overruling`: the way to overrule a finding that the reports describe."""
        conversation = self.forge.conversation()
        if conversation is None:
            return MaintainerOverrides()
        permissions = Permissions(conversation, config, commits.alters_the_change, self._warn)
        try:
            overrides = read_overrides(conversation, permissions, self._log.say)
        except ForgeError as error:
            self._warn(f"cannot read the pull request's comments ({error}), so none counts.")
            if not error.transient:
                return MaintainerOverrides()
            overrides = MaintainerOverrides()
        if overrides.rechecks and not storage.can_save:
            self._log.say("No recheck counts, because this run cannot save that it was heard.")
            overrides.rechecks.clear()
        who = permissions.who_may_overrule()
        way = Overruling(by="comment", who=who) if who else Overruling()
        here = {"rerun": self.forge.rerun, "may_recheck": storage.can_save}
        self.overruling = way.model_copy(update={**here, "head": conversation.head})
        return overrides

    def _load(self, commits: JobCommits) -> TrustedConfig:
        loader, keep = self._loader, self.cleanup.enter_context
        if name := self._inputs.policy:
            checkout = self._workspace.repository
            loader.policy = keep(fetch_policy(name, self._env, self.forge, checkout))
            self._note(f"The policy is `{name}`, as of {loader.policy.commit[:12]}.")
        if self._input_error:
            raise self._input_error
        if self._options.config_path is not None:
            path = repository_path(self._options.config_path)
            source = commits.config_source(self.forge.is_protected, self.forge.needed_to_trust)
            if source.note:
                self._note(source.note)
            directory = str(PurePosixPath(path).parent)
            worktree = keep(commits.mirror.worktree(source.commit, directory))
            loader.base = find_base_file(path, source, worktree)
        trusted = loader.load()
        self.config = trusted.config
        self.is_advisory = self.config.fail_on == "none"
        for warning in self.config.warnings:
            self._warn(warning)
        return trusted

    def _check_change(self, change: Change) -> None:
        if not change.files:
            self._note("The head changes nothing against its base, so there was nothing to review.")
        directory, root = self._options.cache_dir, self._workspace.repository
        if directory and root:
            refuse_planted_files(change, root, directory)

    def _may_merge_failed_entries(self, job: Job) -> bool:
        if not (job.queued and job.base_branch and job.base_revision):
            return False
        return not self.forge.gates_every_queue_entry(job.base_branch)

    def _open_storage(self, config: Config, job: Job, origin: Remote | None) -> RunStorage:
        cache = None
        if directory := self._options.cache_dir:
            # The name leaves out the URL's credentials, which change with every job.
            remote = re.sub(r"//[^/]*@", "//", origin.url) if origin else ""
            number = job.request_id or job.pull_request
            name = f"{remote} {number}" if number else None
            cache = CacheDirectory(directory, f"ci {self._inputs.check_name}", name)
        storage = RunStorage(signer_for(config, self._inputs.cache_key), self.forge, cache)
        if config.providers:
            storage.explain(self._note)
        return storage

    def _note(self, text: str) -> None:
        self.notes.append(text)
        self._log.say(f"note: {text}")

    def _warn(self, text: str) -> None:
        self._log.say(f"warning: {text}")
