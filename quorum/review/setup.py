"""Wires the stages of one review together, and fills its ledger before any model is called."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import starmap
from typing import NamedTuple

from quorum.change.exclusion import matcher
from quorum.change.model import Change
from quorum.change.selection import select
from quorum.config.model import Config, Profile
from quorum.evidence.gather import Evidence
from quorum.evidence.model import Lead, lockfile_lead
from quorum.evidence.own_keys import OwnKeys
from quorum.evidence.scanner.scan import scan
from quorum.providers.endpoint import Endpoint
from quorum.providers.model import Model
from quorum.providers.text import keys_of
from quorum.review.asking.conversation import Conversations
from quorum.review.budget import Budget
from quorum.review.decision.decide import Proceedings
from quorum.review.decision.overrules import Overrules
from quorum.review.finder.find import Finder
from quorum.review.finder.locate import Locator
from quorum.review.history.model import History
from quorum.review.history.past import Past
from quorum.review.history.recall import Recalled, Recaller
from quorum.review.ledger import Ledger, PartEntry
from quorum.review.options import Options, Progress
from quorum.review.planning.leads import SortedLeads, sort_leads
from quorum.review.planning.origins import origins
from quorum.review.planning.plan import Plan, estimate, heaviest_folder, plan, without_oversized
from quorum.review.rechecks.hear import Rechecker
from quorum.review.voting.judge import Judge
from quorum.review.voting.panel import Panel
from quorum.review.voting.policy import Policy
from quorum.review.worker import Worker


class ProfileReview(NamedTuple):
    """The stages of one profile."""

    id: str
    gating: bool
    policy: Policy
    conversations: Conversations
    plan: Plan
    parts: Sequence[PartEntry]
    finder: Finder
    locator: Locator
    judge: Judge
    rechecker: Rechecker


class ReviewRun:
    """What the profiles of one review share. Making one parses and runs git, so use the worker."""

    def __init__(
        self,
        change: Change,
        config: Config,
        models: Mapping[str, Model],
        options: Options,
        worker: Worker,
    ) -> None:
        self.ledger = Ledger()
        self.budget = Budget(models.values(), config.limits)
        self.worker = worker
        self.rechecks = options.rechecks
        self.profiles: list[ProfileReview] = []
        """Empty when the scanner runs alone."""
        endpoints = [each for each in config.providers.values() if isinstance(each, Endpoint)]
        keys = OwnKeys(key for each in endpoints for key in keys_of(each))
        change = keys.masked_in(change)
        self._change, self._config, self.models, self._options = change, config, models, options
        self._selection = without_oversized(select(change, config.exclude), self._could_afford)
        given = [
            lead._replace(summary=keys.mask(lead.summary), fix=keys.mask(lead.fix))
            for lead in options.leads
        ]
        self._given_leads = sort_leads(given, change, self._selection) if given else SortedLeads()
        self._origins = origins(change.files, config)
        self._history = options.history or History()
        self._recalled: dict[str, Recalled] = {}
        self._evidence = cache(self._gather)

        locators = {profile.id: self._add_profile(profile) for profile in config.profiles}
        self._refuse_what_cannot_fit()
        judges_of_leads = [each for each in config.profiles if each.is_security]
        leads = self._leads(scans=any(p.id not in self.ledger.refusals for p in judges_of_leads))
        for profile in judges_of_leads or config.profiles[:1]:
            self.ledger.add_claims(locators[profile.id].suspected(leads))

    def report_progress(self) -> None:
        ledger, usage = self.ledger, self.budget.usage
        if report := self._options.on_progress:
            counts = len(ledger.parts), ledger.parts_done, ledger.votes, ledger.votes_done
            report(Progress(*counts, usage(), None, ledger.patches, ledger.patches_done))

    def proceedings(self) -> Proceedings:
        return Proceedings(
            ledger=self.ledger,
            history=self._history,
            recalled=self._recalled,
            selection=self._selection,
            leads=self._given_leads,
            base=self._change.base,
            head=self._change.head,
            stopped=self.budget.stopped,
            usage=self.budget.usage(),
            models=self.models,
        )

    def _add_profile(self, profile: Profile) -> Locator:
        evidence = self._evidence(profile.comments == "apart")
        policy = Policy(profile, self._config.fail_on, self._config.paths)
        locator = Locator(profile, self._change, evidence, self._origins)
        past = Past(locator)
        if self._options.history:
            from quorum.review.history.migration import migrate

            self._history = migrate(self._history, self._options.store, locator, past, policy)
        saved = [each for each in self._history.findings if each.finding.profile == profile.id]
        recalled = Recaller(locator, past, policy, self._selection.skipped).recall(saved)
        self._recalled[profile.id] = recalled
        self.ledger.add_claims(recalled.claims)
        if self.models:
            self.profiles.append(self._stages(policy, locator, past))
        return locator

    def _stages(self, policy: Policy, locator: Locator, past: Past) -> ProfileReview:
        profile, evidence, config = policy.profile, locator.evidence, self._config
        planned = plan(policy, self.models[profile.finder], locator, config.limits.review_tokens)
        conversations = Conversations(
            evidence.lookups,
            self.worker,
            self.budget,
            self.report_progress,
            self._options.transcript,
        )
        panel = Panel(policy, self.models, locator, past, conversations)
        overrules = Overrules(config.ignore, self._options)
        judge = Judge(panel, policy, overrules, self.ledger, config.limits.findings)
        return ProfileReview(
            id=profile.id,
            gating=profile.gating,
            policy=policy,
            conversations=conversations,
            plan=planned,
            parts=self.ledger.add_parts(profile.id, planned.parts),
            finder=Finder(profile, planned, evidence, conversations, self._options.store),
            locator=locator,
            judge=judge,
            rechecker=Rechecker(judge, locator, past, self.worker),
        )

    def _could_afford(self, size: int) -> bool:
        """Whether the limits let the gating profiles read a listing of this size."""
        gating = [each for each in self._config.profiles if each.gating and self.models]
        requests, most_parts = [], 0
        for profile in gating:
            model = self.models[profile.finder]
            request_bytes, parts = estimate(profile, model, size)
            requests.append((model, request_bytes))
            most_parts = max(most_parts, parts)
        return self.budget.refusal(requests, most_parts) is None

    def _refuse_what_cannot_fit(self) -> None:
        """The gating profiles must fit by themselves, and the advisory ones in what they leave."""
        gating = [each for each in self.profiles if each.gating]
        for counted in (gating, self.profiles):
            requests = [request for each in counted for request in each.plan.least_requests()]
            most_parts = max((each.plan.most_parts for each in counted), default=0)
            if refusal := self.budget.refusal(requests, most_parts):
                if folder := heaviest_folder(self._selection.files):
                    refusal += f" Most of it is in {folder}/."
                refused = [p for p in self.profiles if counted is gating or not p.gating]
                self.ledger.refusals = {each.id: refusal for each in refused}
                return

    def _leads(self, *, scans: bool) -> list[Lead]:
        own = scan(self._change, self._selection.files) if scans else []
        return [
            *own,
            *starmap(lockfile_lead, self._selection.suspicions),
            *self._given_leads.on_change,
        ]

    def _gather(self, apart: bool) -> Evidence:
        is_excluded = matcher(self._config.exclude)
        files = (*self._selection.files, *self._selection.listed)
        return Evidence(self._change, files, apart=apart, is_excluded=is_excluded)
