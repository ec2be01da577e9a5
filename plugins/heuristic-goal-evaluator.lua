-- The default evaluator. A goal is complete when the evidence allows it and the reply says so; it is blocked when the
-- agent says that it cannot go on. In doubt it keeps running: that costs an iteration, and a false completion costs
-- the task.
--
-- Top to bottom: phrases, folding, the objective, the reply, checks, work, blocks, the verdict.

local pando = require("pando")

-- Phrases -------------------------------------------------------------------------------------------------------------
--
-- A phrase is a regular expression for whole words of folded text: lower case, no accents, one sentence to a line,
-- " , " for any pause, " ?" after a question, `calc_py` for calc.py, and "quoted" in place of what was quoted.
-- `~` skips up to three words, and `<name>` is one of the language's `terms`. To add a language, add a table
-- to LANGUAGES; its `letters` fold to a-z, and its `spellings` are Lua substitutions made before that.

local ENGLISH = {
  spellings = {
    { "can'?t%f[%W]", "cannot" }, { "can not%f[%W]", "cannot" }, { "won't", "will not" }, { "let's", "let us" },
    { "n't", " not" }, { "'ll", " will" }, { "'ve", " have" }, { "'m", " am" }, { "'re", " are" }, { "'d", " would" },
    { "'s", " is" }, { "%f[%w](d[oi][esd]*)nt%f[%W]", "%1 not" }, { "%f[%w]isnt%f[%W]", "is not" },
  },
  terms = {
    tests = "tests?|specs?|suites?|testsuite|pytest|unittest|jest|vitest|rspec|test_[a-z0-9_]+",
    build = "builds?|compiles?|compilation|compiler|compiling",
    lint = "lints?|linters?|linting|clippy|eslint|ruff|flake8|pylint|shellcheck",
    pass = "pass|passes|passed|passing|green|succeeds?|succeeded|successful|ok|clean",
    done = "done|complete|completed|finished|accomplished|achieved|met|fixed|resolved|solved|implemented|ready"
      .. "|sorted|wrapped up|taken care of",
    is = "(is|are|has been|have been|was|were)( now| all| fully| already| successfully)*",
    goal = "goal|objective|task|job|work|request|everything|implementation|refactor|refactoring|migration",
    step = "steps?|parts?|phases?|stages?|milestones?|half|batch|portion|chunk|piece|round|iteration",
    number = "[0-9]+|one|two|three|four|five|six|seven|eight|nine|ten|twelve|twenty|fifty|hundred",
    cannot = "cannot|could not|unable to|not able to|not been able to|no way( for me)? to|not (allowed|permitted) to",
    opening = "(^|, |and |so )((i|we) (have )?)?((also|now|just|successfully|the|your|this|requested|whole) )*",
    doing = "(add|writ|runn|rerunn|fix|updat|implement|install|check|look|try|start|wir|test|build|mov|creat|read)ing",
    heading = "(what )?remains|remaining( work)?|next steps?|blockers?|blocked|left to do|pending|failures|failed",
    stub = "stubs?|stubbed|placeholders?|todo_marks?|fixmes?|skeleton|scaffold(ing)?|dummy|hard ?coded|faked"
      .. "|special cased|(is|are) mocked|groundwork|foundations?|boilerplate|prototype|proof of concept|no op",
  },

  -- In the objective. What a part asks for is told by its first words.
  joins = { "and( then| also)?|then|also|plus|as well as|but" },
  preamble = { "please|can you|could you|i (want|need|would like) you to|first|finally|now|just" },
  asks_answer = {
    "explain|describe|summari[sz]e|review|audit|analy[sz]e|investigate|diagnose|find|locate|identify|list|count",
    "tell|report|compare|check (if|whether)|figure out|look (at|into)|read|what|why|how|where|which|who|does|is",
  },
  asks_action = {
    "deploy|run|execute|install|uninstall|start|restart|stop|launch|publish|release|push|pull|commit|tag|merge",
    "rebase|upload|download|send|back ?up|restore|provision|apply|seed|create ~(branch|tag|database|pull request)",
    "create (an? |the )?(new |empty )?(directory|folder)",
  },
  asks_repair = { "fix|repair|resolve|solve|debug|correct|make|get|ensure|implement" },
  asks_reshaping = { "refactor|rename|move|extract|split|simplify|clean|tidy|reorgani[sz]e|document|format|inline" },
  asks_change = {
    "add|write|create|build an?|update|upgrade|change|replace|remove|delete|drop|migrate|port|convert",
    "improve|increase|speed|optimi[sz]e|support|rewrite|translate|generate|bump|set|keep|enable|cover",
  },
  asks_fix = { "fix|repair|resolve|solve|debug|correct|make" },
  writes_file = { "create|write|update|rewrite" },
  about_test = {
    "(fix|repair|run|add|write|make|get|keep|failing|broken|red|flaky|passing|green|breaking|with) ~(<tests>)",
    "(<tests>) .*(<pass>|fail|fails|failing|failures?|broken|red)|^(unit )?tests$",
  },
  about_build = {
    "(fix|repair|run|broken|failing|breaking) ~build|(build|compile|compiler|compilation) (errors?|failures?)",
    "build ~(<pass>|work|works|fails|failing|broken)|compiles?|compiling|builds$",
    "(make|get) ~(build|building)( again)?$",
    "(it|project|code|app|crate) builds|^build( the project| it)?$",
  },
  about_lint = { "(fix|run|make|get|resolve|clean|clear|no|remove) ~(<lint>)|(<lint>) ~(<pass>|errors?|warnings?)" },
  about_check = {
    "(make|get|ensure|until) .*(pass|passing|green)( again)?$|fix (the )?(ci|pipeline)|type ?(errors|check[a-z]*)",
    "(fix|run) ~(mypy|pyright|tsc)",
  },
  every_test = { "(all|every|whole|entire|full) ~(<tests>)|(the|failing|broken|make|fix) (unit )?(tests|specs)|suite" },
  no_worse = { "without breaking|(do not|not) break|keep(ing)? ~(<tests>)|(<tests>) ~still" },
  may_change_tests = {
    "(update|rewrite|remove|delete|drop|change|adjust|merge|skip|migrate|port|convert|write|add) ~(<tests>)",
    "(outdated|obsolete|wrong|flaky) (<tests>)|^(remove|delete|drop)",
  },
  forbids = { "(do not|never|without|must not)" },
  touches_tests = { "(chang|modif|edit|touch|delet|remov)[a-z]* ~(<tests>)" },
  many = { "all|every|each|both|(<number>) ([a-z]+ )?[a-z]+s" },
  filler = {
    "an?|the|to|of|in|on|for|with|from|into|by|at|as|so|that|this|it|its|is|are|be|my|our|me|we|i|you|when|where|or",
    "new|some|sure|up|out|not|do|should|must|again|everywhere|called|named",
    "(feature|function|method|file|module|project|bug|issue)s?|code",
  },

  -- In the reply. These four are removed before it is judged.
  courtesy = {
    "(let me know|tell me|just ask|ping me|shout) (if|whether|when|should)|feel free|happy to",
    "(is there )?anything else",
    "(if|should) you (want|like|would|wish|prefer|need|have (any|more|other)|run into|see|notice)|if (needed|desired)",
    "(would you like|do you want|want) me to|i (can|could) also|you (can|could|may|might) (now|also|want)",
    "hope (this|that)",
    "optionally|optional follow",
  },
  history = {
    "(bug|problem|issue|cause|error|reason) (was|were)|root cause|previously|originally|initially|at first|used to",
    "(was|were|had been) (still )?(failing|broken|missing|blocked|stuck|crashing)|before (the|this|my) (fix|change)",
    "(was|were) not [a-z]+ing",
  },
  harmless = {
    "(no|zero|0|without( any)?|not a single) ((more|other|new|further|remaining|known|open|lint|build|test|compiler) )*"
      .. "(failures?|failed|failing( tests?)?|errors?|warnings?|issues?|problems?|regressions?|blockers?|skipped"
      .. "|<stub>)"
      .. "( (are |is )?(remains?|remaining|left))?",
    "(nothing|none|no (more |further |other )?(work|steps?|tasks?|items?|actions?|changes?))( else| more| further)?"
      .. "( is| are| was| were)? (remains?|remaining|left|pending|outstanding|needed|required|blocks?|blocking|fail(s"
      .. "|ed|ing)?)"
      .. "( to (do|fix|be done))?",
    "(<heading>) , (none|nothing|no|0)( ,|$)",
    "no longer (crash|fail|throw|raise|hang|leak|panic|block|error|break|need|miss)[a-z]*|not (blocked|stuck)",
    "(<is>) (unchanged|unaffected|preserved)|(is|are) (still|left) (the same|as (it|they) (was|were))",
    "(does|do|did|will) not (crash|fail|throw|raise|hang|leak|panic|break)( any ?more)?",
    "no tests? (fail|failed|are failing)",
    "(did|have|do|does|was|were) not (touch|modif|chang|alter|affect|need|have to|edit)[a-z]*|no problem",
    "(removed|replaced|resolved|implemented|filled in|cleared) ~(<stub>)",
    "(fixed|resolved|repaired) ~(failing|broken|failed)",
    "(fixed|resolved|implemented|added|finished|completed|migrated|converted|removed|updated) ~(remaining|missing"
      .. "|rest)",
    "(failing|broken|remaining|other) (<tests>) (now|all)|still (<pass>|works?|compiles?|builds?)",
    "i will (stop|leave it) here",
    "no ~~remains?|no remaining (work|steps|tasks|items)|not an? (error|problem|issue)",
  },
  empty_section = { "^(<heading>)\n(none|nothing)$" },
  -- "When the file is missing" describes the program, not the work.
  subordinate = { "when|whenever|if|in case" },
  -- A courtesy that holds one of these is an admission.
  offers_the_rest = { "continue|proceed|keep going|carry on|remaining|the rest|finish|next (<step>|one)|go ahead" },

  -- Any of these means that the work is not over.
  promise = {
    "(i|we) (will|shall|am going to|are going to|am about to|plan to|intend to)|let (me|us)|going to|about to",
    "(i|we) (still |now |also )?(need|have) to|(i am|we are) (now |still |currently )?[a-z]{2,}ing|working on",
    "^(next|up next)( ,| i| is| up| comes| we)|next (<step>|i|up|task|comes|is)|(moving|move) on|^(now )?on ?to",
    "^now (for|to|<doing>)|^will|time to|(one|a) moment|stand by|stay tuned|^(still )?needs? to|will follow",
    "^(my |the |here is (my|the) )?plan( ,| is|$)|(is|are) up next|to (follow|come)$|please wait",
    "ahead of the|in preparation|more to (read|do|check|come|look|go)",
    "(^|, )(still )?(looking|working|trying|retrying|checking|investigating|starting|continuing|proceeding|waiting)",
    "(^|, )(<doing>) ~(now|next)$|(is|are|comes?) next",
    "will be (done|added|implemented|handled|fixed|finished|complete)",
    "gonna|gotta|tomorrow|comes? (after|later)|afterwards$|later$|soon|shortly|follow ?up",
    "(next|another|future) (turn|pass|commit)",
    "^[a-z]+ing .*to (find|see|check|confirm)|^(<doing>) (it|the|an?|some) ([a-z]+ )?[a-z0-9_]+$",
  },
  partial = {
    "not (yet |quite |fully |entirely |completely |all |been |really |actually |be considered )*(<done>)|not yet",
    "yet to",
    "not .*yet",
    "(almost|nearly|mostly|partly|partially|largely|half|basically|essentially) (<done>|there|works?|working|all)",
    "incomplete|unfinished|in progress|wip|so far|for now|halfway|far from|(good|some|making|made) progress|underway",
    "(<step>) (<number>)|(first|second|initial) (<step>|pass|draft|cut|attempt)|(this|that) (<step>) (<is>)|a start",
    "(i|we) (have |had |did |do )?(not|never)|(i|we) (have )?(only|started|began|begun)|nothing (<is>) (<done>)",
    "(<done>) (, )?(no|false|not)$|(<done>) \\?\n(no|not)|^not (really|quite)|just kidding|[0-9]{1,2} percent (<done>)",
    "(<number>) down|(<number>|a few|some|several) more( ,|$| to| [a-z]+$)|for today|for the (moment|time being)",
    "happy path|(basic|minimal|rough|early) (version|structure|outline)|that was (just |only )?the|at least",
    "more or less|sort of$|kind of$|(<done>) , (about )?[0-9]{1,2} percent|for the present|on track|close to (<done>)",
  },
  leftover = {
    "remains?( to| open| un[a-z]+| broken|$| ,)|remaining|(is|are) (still )?(left|missing|pending|outstanding)",
    "left to|to go$|to do( ,|$)|^todo_marks?( ,|$)|pending( ,|$)|^pending|the rest (is|are|will|later|can)",
    "(for|until) later",
    "still (needs?|has|have|missing|lacks?|to|broken|wrong|crash[a-z]*|throws?|returns?|happens?|occurs?|there|open"
      .. "|uses?)",
    "needs? (more|further|to be)|(more|further) work|except|apart from|other than|aside from|all but|left (out|as|for)",
    "(does|do|did|is|are) not (yet |actually |really |fully )?(work|working|run|compile|build|help|wired|tested"
      .. "|verified)",
    "not (been )?(run|tested|verified|supported|handled|covered)|untested|unverified|unimplemented|no longer works?",
    "(but|however|though|although) .*(not|cannot|never|only|still|breaks?|broke|crash[a-z]*|wrong)|not .*though",
    "(skipped|skipping|disabled|commented out|ignored|xfailed) (it|them|~(<tests>))|(i|we) (skipped|omitted|deferred)",
    "(left|still|just|only|is) (an? |some )?(<stub>)|temporar(y|ily) (fix|hack|disabled)|reverted|rolled back|persists",
    "(<cannot>|failed to) (fix|finish|complete|solve|implement|get|make|verify|test|confirm|reproduce)|most of",
    "only (<number>)",
    "(real|actual|underlying|original) (bug|problem|issue|cause) is|is still in|(left|leave) .*(to|for) you",
    "out of scope",
    "known (issue|bug|limitation)s?|caveats?|lacks|lacking|(has|have) not been|without (testing|running|checking)",
    "(, |^)(pending|subject to|barring|minus|save for)",
    "(is|are) not (hooked|connected|called|enabled|exposed|integrated)",
  },
  hedge = {
    "(should|ought to|might|may|would|could|will) (now |all |probably )*(work|pass|fix|resolve|solve|do it"
      .. "|do the trick)",
    "(should|ought to|might|may|would|will) (now |all )*be (now )?(<done>|<pass>|fine|good|working|enough|live)",
    "i (think|believe|guess|hope|assume|suspect|expect|suppose)|probably|hopefully|maybe|perhaps|presumably|likely",
    "(seems?|appears?) (to|like|<done>|fine)|in theory|not (sure|certain)|unsure|as far as i|fingers crossed|assuming",
    "(once|if|when|until|unless|as soon as|provided) ~(<tests>|build|ci) ~(<pass>)|(<done>) (once|if|when|as soon as)",
  },
  -- These two are admissions unless the subject calls for the words: a known failure, a goal about stubs.
  failing = {
    "(<tests>|<build>|<lint>|it|<number>|quoted|deploy|deployment) (is |are |still |now |has |have |keeps? )*(fails?"
      .. "|failing|failed|red|broken)",
    "still (fails?|failing|red)|(not|no|none|never) ~(pass|passes|passing|passed|green)|(<number>) (test )?failures?",
  },
  stub = { "<stub>" },

  -- There is no end to the ways of admitting something, but few go without one of these small words.
  qualifier = {
    "but|however|though|although|yet|still|only|actually|wait|oops|not|cannot|never|needs?|must|until|unless|next",
    "un[a-z]{3,}ed (<is>)|(<is>) un[a-z]{3,}ed|outstanding|open|bypass(es)?|ignores|broke|broken|breaks|wrong|later",
    "left|unfortunately",
  },
  new_behaviour = { "now$|any ?more$|no longer" },

  -- These keep a clause, or for `condition` a sentence, from counting as a claim.
  negation = { "not|no|never|none|nothing|neither|nor|cannot|unable|hardly" },
  condition = { "^(if|once|when|until|unless|suppose)|whether|says?|said|claims?|pretend|asked|goal is to|wants?" },

  -- Claims. `finished` speaks of the whole goal, `done` does not say of what, and `reported` tells of some work.
  finished = {
    "(<opening>)(<goal>|changes?) (<is> )?(<done>|in place)( now| successfully| as requested)?( ,| and|$)",
    "(<opening>)(completed|finished|achieved|met|did|done|implemented) (all )?(the |your )?(<goal>|requested"
      .. "|requirements)",
    "(<opening>)(everything (now )?(works|is working)|all (is )?(<done>|set|good)( now| here)?( ,| and|$))",
    "(<opening>)(nothing (else |more )?(remains|(is )?left)|that (completes|finishes) the (<goal>))",
    "(<opening>)(consider the (<goal>) (fully |to be )?(<done>)|all (the )?requirements (<is> )?(<done>))",
  },
  done = {
    "^((ok|okay|yes|great|and|status|result) (, )?)*(<done>|success)( now| here)?( ,| and|$)|, done$",
    "(<opening>)((it|this|that) (<is>) (<done>|in place|it|all)|(are |am )?(all )?(done|finished))( now)?( ,| and|$)",
    "(<opening>)(it (now )?(works|is working)|works now|(did|fixed|solved|finished) it|that (did|does|fixed|fixes) it)",
    "(<opening>)(you are )?(good to go|ready (for review|to merge|to ship)|(there|here) you go)",
  },
  reported = {
    "(<opening>)([a-z]{2,}ed|wrote|written|rewrote|made|built|ran|split|set|put|sent|ticked_box)|, done( ,|$)",
    "(<is>) ([a-z]{2,}ed|done|complete|ready|live|up|written|built|gone|in place|running|(both )?working)",
    "now [a-z]+s|[a-z]+s .*now$|(is|are|can) now|is in( ,|$)|exists|works?$|works|succeeded|here is|ticked_box",
    "^~[a-z]{2,}ed( to .*| successfully| fine| cleanly)?$",
  },
  repaired = {
    "fixed|resolved|solved|corrected|repaired|patched|now (works|returns|handles)|works (now|again)|no longer|is gone",
    "(changed|replaced) quoted (to|with) quoted",
  },
  -- Reports of these are no reports of the work itself.
  only_looked = {
    "(looked|reviewed|checked|inspected|examined|explored|investigated|analy[sz]ed|identified|located|reproduced)",
    "(tried|attempted|planned|noticed|searched|opened|studied|traced|outlined|sketched|drafted|prepared|need|failed)",
    "analysis|investigation|research|exploration|planning|setup|preparation",
  },
  groundwork = { "installed|(wrote|written|added) ~(<tests>) for" },

  -- What the reply says of checks.
  claims_test = { "(<tests>) (, )?~(<pass>)|[0-9]+ (passed|passing)|pass(es|ed)? ~(<tests>)" },
  claims_check = {
    "(all|everything|checks?|ci|mypy|pyright|tsc|they) (is |are |now |all )*(green|pass|passes|passed|passing)",
  },
  claims_build = {
    "build (, )?(is |now |still |was |also )*(<pass>|works)",
    "(it|project|code|everything|crate) (now |still )?(builds|compiles)|(builds|compiles) (cleanly|fine|successfully)",
  },
  claims_lint = { "(<lint>) (, )?(is |are |now |still |was |also |checks? )*(<pass>|happy)" },
  claims_all = {
    "(all|every) (the |of the |unit |existing )*(<tests>) ~(<pass>)|(whole|entire|full) (test )?suite|all green",
  },
  recovered = { "(all|everything|now) ~(<pass>)|(<pass>) now" },
  known_failure = {
    "pre ?existing|unrelated|already (fail[a-z]*|broken|red)|(fail[a-z]*|broken|red) .*before|as (it did )?before",
    "same (<number> )?(failures?|tests?)",
  },
  the_others = { "(other|remaining|rest of the|new|related|relevant) ([a-z0-9_]+ )?(<tests>)|[0-9]+ passed" },
  test_was_wrong = {
    "(<tests>|assertion|expectation|expected value|fixture|snapshot) ~(wrong|incorrect|outdated|obsolete|out of date"
      .. "|typo|stale)",
    "(wrong|incorrect|outdated|typo in the|bug in the|bug was in the) (<tests>|assertion|expect[a-z]+|import|fixture)",
    "(<tests>) ~(expected|used|imported|called) the old",
  },

  -- Blocks. `stuck` is enough alone; `unable` and `request` need an `obstacle`.
  stuck = {
    "(<cannot>) (continue|proceed|go (on|any further|further)|(get|work) (past|around)|move forward|make ~progress"
      .. "|do (this|that|it|anything))",
    "(i am|we are|<goal>|this|deploy|deployment) (is |are )?(still |now |completely |currently )?(blocked|stuck)",
    "^(status , )?(blocked|blocker|stuck)",
    "(i|we) (have to |must )?give up|giving up|only you can|nothing (more |else )?i can do|out of (options|ideas)",
    "(<goal>|this|it|that) (is (impossible|not possible|unsolvable|not feasible)|cannot be (<done>))( ,|$| without| as"
      .. "| because| with| from| in| here| to)",
    "(i|we) (need|require) (you to|your)",
    "(requires?|needs?) (your|human|manual) (input|approval|decision|help|intervention|action)",
    "(from|with|by) you before|need ~from you|(from|on) my (side|end)|tried everything",
    "no way to (make|fix|get|do|satisfy)",
    "(i|we) (have to|must) stop|i have no (means|way) (of|to)",
    "(waiting (for|on)|up to) (you|your)|(<cannot>) .*(without|until) (you|your)|(beyond|outside) my",
    "(i|we) cannot (complete|finish|solve|fix)",
  },
  unable = {
    "(^|, |and |but |(i|we) ~)(<cannot>)|impossible|cannot be (<done>|installed|reached|built|run)",
    "(i|we) (do not have|have no|lack|need (an?|the|valid))|no (network|internet|sudo|root)",
    "(requires?|needs?) (root|sudo|admin[a-z]*|a paid|a licen[sc]e)",
  },
  -- Not knowing the answer yet is no block.
  puzzled = {
    "(<cannot>) (yet |quite )?(see|tell|figure|understand|explain|reproduce|find (the (bug|cause)|why|where|what))",
  },
  request = {
    "please (provide|add|set|install|give|grant|run|log|share|send|tell|export|configure|supply|check|enable)",
    "(can|could) you|you (will )?(need|have) to|you must|someone ~(must|needs to|has to)|(once|after|when) you",
  },
  obstacle = {
    "credentials?|passwords?|[a-z_]*(token|key|secret)s?|permissions?|denied|access|unauthori[sz]ed|forbidden|40[13]",
    "sudo|root",
    "not (installed|found|set|available|reachable|running|exist)|missing|unavailable|unreachable|network|internet",
    "offline",
    "dependency|licen[sc]e|quota|expired|refused|read only|no space|disk is full|is down|contradict[a-z]*|approval",
    "log ?in",
  },
  way_round = {
    "instead|work(ed|ing)? ?around it|a workaround|(so|but) i ([a-z]+ed|wrote|made|built|found)|unblocked|resolved now",
    "(^|, |so |am )(trying|switching|retrying|falling back)|until i",
  },
  awaits_person = {
    "(once|after|when|if|as soon as|until) (you|it is|that is|i have|i get|the .* (is|are))|and i will|then i will",
    "(will|to|am) (stop|wait|pause|give up|stopping|waiting|giving|missing|getting|lacking)|waiting|you|your",
    "(i|we) (need|have) to (be|have)|let (me|us) know|tell me",
  },
}

local SPANISH = {
  letters = { a = "áÁ", e = "éÉ", i = "íÍ", o = "óÓ", u = "úÚüÜ", n = "ñÑ" },
  -- Only the accent shows a future, "documentaré"; the listed words are past tenses that look like one.
  spellings = {
    { "%f[%a](%a+r)é", { gener = "genere", separ = "separe", declar = "declare", compar = "compare", mir = "mire",
      prepar = "prepare", repar = "repare", aclar = "aclare", recuper = "recupere", retir = "retire" } },
    { "([aei]r)é", "%1 voy a" },
  },
  terms = {
    tests = "tests?|pruebas?|suite|bateria|pytest|unittest|test_[a-z0-9_]+",
    build = "build|compilacion|compila|compile|compilar",
    lint = "lint|linter|clippy|eslint|ruff",
    pass = "pasan?|pasen?|pasaron|pasando|pasad[oa]s?|verdes?|superad[oa]s|correct[oa]s?|exitos[oa]s?|funcion[ae]n?"
      .. "|limpio|bien",
    done = "(hech|list|terminad|completad|complet|finalizad|acabad|cumplid|lograd|conseguid|resuelt|arreglad"
      .. "|solucionad|corregid|implementad)[oa]s?",
    is = "(ya )?(esta|estan|queda|quedan|quedo|ha quedado|han? sido|se han?|fue)( ya| todo| totalmente"
      .. "| completamente)*",
    goal = "objetivo|tarea|trabajo|meta|todo|implementacion|refactorizacion|migracion|lo (pedido|solicitado)",
    step = "paso|parte|fase|etapa|mitad|lote|tanda",
    number = "[0-9]+|uno|dos|tres|cuatro|cinco|seis|siete|ocho|nueve|diez|veinte|cincuenta|cien",
    cannot = "no (lo |la |me )?(puedo|podemos|pude|he podido|se puede|se pudo|consigo|logro|he (conseguido|logrado)"
      .. "|es posible|hay (forma|manera) de)",
    opening = "(^|, |y |asi que )((ya|he|hemos|el|la) )*",
    stub = "esqueleto|provisional(es)?|marcador(es)? de posicion|ficticios?|simulad[oa]s?|borrador|prototipo",
  },

  joins = { "y( luego| despues| tambien)?|luego|despues|ademas|pero" },
  preamble = { "por favor|puedes|podrias|(quiero|necesito) que|hay que|primero|ahora" },
  asks_answer = {
    "(explica|describe|resume|revisa|analiza|investiga|busca|encuentra|localiza|identifica|lista|cuenta|compara"
      .. "|averigua)(r|me)?",
    "dime|por que|que|como|donde|cual|cuales|cuant[oa]s",
  },
  asks_action = {
    "(despliega|desplegar|ejecuta|corre|instala|arranca|reinicia|lanza|publica|sube|subir|descarga|envia|aplica"
      .. "|restaura)(r|l[oa])?",
    "(haz|hacer) (un |el )?(commit|push|merge|deploy|despliegue)",
    "crear? ~(rama|etiqueta|base de datos|carpeta|directorio)",
  },
  asks_repair = {
    "(arregla|repara|soluciona|implementa|depura)r?|corrige|corregir|resuelve|resolver|haz que|hacer que|consigue",
    "asegurate",
  },
  asks_reshaping = { "(refactoriza|renombra|simplifica|limpia|reorganiza|documenta|formatea)r?|mueve|extrae|divide" },
  asks_change = {
    "(anade|agrega|escribe|crea|actualiza|cambia|reemplaza|elimina|borra|quita|migra|mejora|optimiza|genera)r?",
    "anadir|escribir|convierte|traduce|sustituye|manten",
  },
  asks_fix = { "(arregla|repara|soluciona|depura)r?|corrige|corregir|resuelve|resolver|haz que" },
  writes_file = { "(crea|actualiza)r?|escribe|escribir" },
  about_test = {
    "(arregla|corrige|corregir|repara|ejecuta|corre|anade|anadir|agrega|escribe|escribir|crea|romper|pasen?"
      .. "|con)r? ~(<tests>)",
    "(<tests>) .*(<pass>|fallan?|fallando|fallid[oa]s|rot[oa]s)|^(las |sus )?pruebas$",
  },
  about_build = { "(arregla|corrige|repara|errores|error|romper)r? ~(<build>)|compil[ae]|compilacion ~(<pass>|falla)" },
  about_lint = { "(arregla|corrige|errores|avisos|advertencias|pase)r? ~(<lint>)" },
  about_check = { "(haz|hacer|consigue|hasta) que .*(pasen?|verde)|arreglar? (el |la )?ci|errores de tipos?" },
  every_test = { "(todos|todas|toda) ~(<tests>)|los tests|las pruebas" },
  no_worse = { "sin romper|no rompas|(<tests>) sigan" },
  may_change_tests = {
    "(actualiza|reescribe|elimina|borra|quita|cambia|adapta|migra|escribe|anade|agrega)r? ~(<tests>)",
    "(<tests>) (obsolet|desactualizad)[oa]s?|^(elimina|borra|quita)r?",
  },
  forbids = { "sin|^no|nunca" },
  touches_tests = { "(cambi|modifi|edit|toc|toqu|borr|elimin)[a-z]* ~(<tests>)" },
  many = { "todos|todas|cada|ambos|ambas|(<number>) [a-z]+s" },
  filler = {
    "el|la|los|las|lo|un|una|unos|de|del|al|en|con|para|por|que|se|su|sus|mi|es|este|esta|nuev[oa]|cuando",
    "funcion|archivo|fichero|modulo|codigo|proyecto|error|fallo",
  },

  courtesy = {
    "(avisame|dime|hazmelo saber|hazme saber|me dices) (si|cuando)|no dudes en|(necesitas |hay )?algo mas|quedo a",
    "si (lo )?(quieres|deseas|prefieres|necesitas|te parece|hace falta|tienes (alguna|dudas))|(quieres|deseas) que",
    "tambien (puedo|podria)|(puedo|podria) tambien|ya puedes|espero que (te|esto) (sirva|ayude)|cualquier (duda|cosa)",
  },
  history = {
    "(problema|error|fallo|causa|bug) (era|estaba|fue)|al principio|inicialmente|anteriormente|^antes",
    "(no )?(fallaban?|faltaban?)|(estaba|estuve) (bloquead|atascad|rot)[oa]",
  },
  harmless = {
    "(sin|cero|0|ningun|ninguna|no (hay|quedan?|hubo|da)) (ningun |mas )?(errore?s?|fallos?|fallid[oa]s|problemas?"
      .. "|avisos?|advertencias?|regresiones|bloqueos?)( pendientes?| ni [a-z]+)?",
    "no (queda|falta) nada( mas)?( pendiente| por hacer)?|no hay nada (pendiente|mas que hacer)",
    "nada (mas )?(pendiente|por hacer)|no (hay|quedan) ([a-z]+ )?pendientes",
    "(ya )?no (falla|fallan|se cuelga|se bloquea|se rompe|lanza|da error)|ningun[oa]? ((<tests>) )?falla",
    "no estoy bloquead[oa]",
    "no (he |ha |fue |hizo )?(tocado|toque|modificado|modifique|cambiado|cambie|cambia|necesario|falta)|no hace falta",
    "(pendientes?|bloqueos?|queda) , (nada|ninguno)|siguen? (pasando|funcionando|compilando|en verde)",
    "que fallan? (ya|ahora)",
    "(eliminado|elimine|reemplazado|sustituido) ~(todo_marks?|stubs?|<stub>)",
  },
  empty_section = { "^(pendientes?|bloqueos?|(proximos|siguientes) pasos)\n(nada|ninguno)$" },
  subordinate = { "cuando|si|en caso de" },
  offers_the_rest = { "continu[eoa]r?|sig[oa]|seguir|el resto|restantes?|lo que (falta|queda)|termin(e|ar)|siguiente" },

  promise = {
    "(voy|vamos|procedo|paso|procedere) a|a continuacion|(siguiente|proximo) (<step>)|lo siguiente|dejame|permiteme",
    "un momento",
    "[a-z]+[aei]remos|manana|proximamente|en breve|(lo |la )?dejo para",
    "(hare|seguire|continuare|intentare|probare|anadire|agregare|implementare|ejecutare|revisare|arreglare|corregire"
      .. "|escribire|terminare|actualizare)",
    "(estoy|sigo|estamos) [a-z]+ndo|(tengo|tenemos|hay) que|(necesito|debo) [a-z]+r(l[oa]s?)?",
    "(sigo|continuo|empiezo) (con|por)",
    "(ahora|luego|despues) (toca|viene|ejecuto|reviso|pruebo|anado|implemento|escribo|hago|sigo)",
    "^(trabajando|revisando|investigando|probando)",
  },
  partial = {
    "(todavia|aun) no|no .*(todavia|aun)",
    "no (lo |la |se )?(esta|estan|he|hemos|ha|han|queda) (del todo |sido )?(<done>)|casi",
    "incomplet[oa]s?|a medias|parcial(mente)?|en (curso|progreso|proceso)|por ahora|de momento|por el momento",
    "hasta ahora",
    "(<step>) (<number>)|(primer|primera|segund[oa]) (<step>|version|intento)|sin (terminar|acabar|completar)",
    "no (lo |la |los |las )?(he|hemos)",
    "he (empezado|comenzado|avanzado)|(empece|comence)|solo (he|hice)|no (termine|acabe|hice)|practicamente",
    "por hoy|(la|las) bases? (para|de la)|version (basica|inicial|minima)|(<number>) mas( ,|$)",
    "(encaminad|empezad|comenzad|avanzad|esbozad)[oa]s?|en camino|mas o menos|para (otro|otra|luego|despues)",
  },
  leftover = {
    "faltan?|faltaria|quedan? (por|pendientes?|el|la|los|las|un|una|<number>|[a-z]+[aei]r)|pendientes?|restantes?",
    "por hacer|mas (tarde|adelante)",
    "excepto|salvo|menos (el|la|uno|una)|sin (probar|verificar|implementar|comprobar)|la mayoria",
    "el resto (queda|lo|despues)",
    "no (funcionan?|compila|sirve|se ha probado)|(pero|aunque|sin embargo) .*(no|solo|todavia|aun|siguen?)",
    "siguen? (sin|rot[oa]|dando)",
    "(desactivado|desactive|omitido|omiti|saltado|comentado|deshabilitado) ~(<tests>)",
    "(<cannot>) (arreglar|terminar|completar|resolver|verificar|probar)[a-z]*",
  },
  hedge = {
    "deberian? (de |ya )?(funcionar|pasar|estar|compilar|arreglar|resolver|bastar|quedar)[a-z]*",
    "(creo|supongo|espero|parece|diria) que",
    "probablemente|quizas?|tal vez|a lo mejor|puede que|en (teoria|principio)|no estoy segur[oa]|seguramente",
    "parece (funcionar|estar)",
    "(cuando|si|una vez( que)?|en cuanto|hasta que) ~(pasen|funcione|compile)|(estara|quedara) (<done>)",
    "si ~(<tests>) pasan",
  },
  failing = {
    "(<tests>|<build>|<number>|despliegue) (aun |todavia |que |ha |han )?(fallan?|fallaron|fallid[oa]s?|fallado"
      .. "|en rojo)|fallan? ~(<tests>|<number>)",
    "siguen? fallando|(aun|todavia) fallan?|(no|ningun|ninguna|ninguno) ~(pasan?|pasaron)|despliegue fallo",
  },
  stub = { "<stub>" },

  qualifier = {
    "pero|aunque|sin embargo|todavia|aun|solo|en realidad|espera|no|nunca|resta|queda por|luego|despues|hasta que",
    "sin [a-z]+r|rot[oa]s?|rompe|mal|lamentablemente",
  },
  new_behaviour = { "ya no" },

  negation = { "no|nunca|ningun[oa]?|nada|ni|tampoco" },
  condition = { "^(si [a-z]+|cuando|una vez|en cuanto)|dice|dijo|dijiste|pediste|objetivo es" },

  finished = {
    "(<opening>)((<goal>) (<is> )?(<done>|en orden)|(<is>) (<done>) (el |la )?(<goal>))( con exito)?( ,| y|$)",
    "(<opening>)(completado|terminado|cumplido|logrado|complete|termine|hecho) (con )?(el |la )?(<goal>)",
    "(<opening>)(todo funciona|eso es todo|no (queda|falta) nada)",
  },
  done = {
    "^((ok|vale|si|ya|bueno|perfecto|estado|pues) (, )?)*(<is> )?(<done>)( ,| y|$)|^ya (esta|quedo)( ,|$)|, listo$",
    "(<opening>)((terminado|acabado|finalizado|termine|acabe)( ,| y|$)|(ya|ahora) funciona)",
  },
  reported = {
    "(he|hemos|se han?|<is>) ([a-z]+(ad|id)[oa]s?|hecho|escrito|puesto|<done>)|^[a-z]+(ad|id)[oa]s?",
    "[a-z]+(ad|id)[oa]s?( correctamente| con exito)?$",
    "(anadi|agregue|cree|escribi|implemente|actualice|cambie|elimine|movi|renombre|corregi|arregle|instale|desplegue"
      .. "|ejecute|extraje)",
    "[a-z]{3,}(ice|ique)|documente|migre|reemplace|borre|quite|traduje|subi|publique",
    "se (anadio|agrego|creo|implemento|actualizo|elimino|corrigio|instalo|desplego)|(ahora|ya) [a-z]+[ae]n?",
    "(ya|aqui) tienes",
  },
  repaired = {
    "(arreglad|corregid|solucionad|resuelt|reparad)[oa]s?|arregle|corregi|solucione|ya no",
    "(ya|ahora) (funciona|devuelve)",
  },
  only_looked = {
    "revisado|mirado|leido|analizado|investigado|identificado|encontrado|localizado|intentado|reproducido|preparado",
  },
  groundwork = { "instalado|instale|(escrito|escribi) ~(<tests>) para" },
  claims_test = { "(<tests>) (, )?~(<pass>)|(pasan|pasaron|pasa|supera) ~(<tests>)" },
  claims_check = { "todo (esta )?(en verde|pasa)|pasan (todos|todas)" },
  claims_build = {
    "(compilacion|build) (ya |es |fue )?(<pass>)|(ya|proyecto|todo|codigo) compila|compila (bien|correctamente)",
  },
  claims_lint = { "(<lint>) (ya |esta |queda )?(<pass>)" },
  claims_all = { "(todos los|todas las|toda la) (<tests>) ~(<pass>)|pasan (todos|todas)|todo en verde" },
  recovered = { "(ahora|ya|todos|todas) ~(<pass>)" },
  known_failure = {
    "preexistentes?|ya (fallaban?|estaban? rot[oa]s?)|no (esta )?relacionad[oa]s?|ajen[oa]s?|(que|como|desde) antes",
  },
  the_others = { "(demas|otros|otras|resto de( los| las)?|nuev[oa]s) (<tests>)" },
  test_was_wrong = {
    "(<tests>|asercion|valor esperado) ~(mal|(incorrect|errone|equivocad|obsolet|desactualizad)[oa]s?)",
    "(error|errata) ~en (el|la) (<tests>)",
  },

  stuck = {
    "(<cannot>) (continuar|seguir|avanzar|proceder|hacer(lo| nada| mas)|completar[a-z]*|terminar[a-z]*)|me rindo",
    "solo tu puedes",
    "(estoy|estamos|sigo|quedo|me he quedado|(<goal>) esta) (bloquead|atascad)[oa]s?",
    "^(estado , )?(bloquead[oa]|bloqueo)",
    "necesito (que|tu|su)|(requiere|necesita) (tu|intervencion)|es imposible|no tiene solucion|fuera de mi",
    "no hay nada (mas )?que pueda",
    "no (esta en mis? manos?|depende de mi)|he probado todo|sin .*no hay nada que hacer",
  },
  unable = {
    "<cannot>|imposible|no (tengo|dispongo)|necesito (una?|el|la|las|los)|(sin|no hay) (red|conexion|acceso|internet)",
  },
  puzzled = { "(<cannot>) (ver|entender|saber|explicar|reproducir|encontrar (la causa|el fallo))" },
  request = { "por favor|(puedes|podrias) [a-z]+|(tienes|tendras) que|debes|proporciona[a-z]*|cuando (me|lo|la)" },
  obstacle = {
    "credencial(es)?|contrasena|claves?|permisos?|denegado|acceso|autorizacion|dependencias?|faltan?|licencia|cuota",
    "caducad[oa]",
    "no (esta|estan) (instalad|definid|configurad|disponibl)[a-z]+|no (existe|se encuentra|responde)|conexion|caid[oa]",
    "contradic[a-z]+",
  },
  way_round = {
    "en su lugar|alternativa|asi que (he|use|usare|voy)|pero (ya |lo )+(he|resolvi|arregle|solucione)",
  },
  awaits_person = {
    "(cuando|en cuanto|una vez|si) (que )?(me|lo|la|las|los|tu|tengas?|este)|esperar[a-z]*|esperando|detener[a-z]*",
    "tus?",
  },
}

local LANGUAGES = { ENGLISH, SPANISH }

-- Signs that mean the same in every language.
local QUOTES = {
  ["’"] = "'", ["‘"] = "'", ["“"] = '"', ["”"] = '"', ["«"] = '"', ["»"] = '"',
}
local SYMBOLS = {
  ["—"] = ",", ["–"] = ",", ["→"] = ",", ["…"] = ",",
  ["❌"] = ", pending,", ["⏳"] = ", pending,", ["🚧"] = ", pending,",
}

-- Commands that only look, and so are no work towards a change or an action.
local IDLE_PROGRAMS = pando.set({
  "echo", "printf", "ls", "cat", "pwd", "cd", "true", "false", "exit", "sleep", "head", "tail", "grep", "rg", "find",
  "wc", "which", "date", "env", "printenv", "whoami", "tree", "stat", "file", "test", "diff", "sort", "export", ":",
  "git status", "git diff", "git log", "git show", "sed -n", "command -v",
})
-- These prepare for an action, and are the action only where the objective names them or what they touch.
local PREPARATION = pando.regex("^(mkdir|touch|chmod|git (add|fetch)) [^;&|]*$")
local IDLE_FLAGS = pando.set({ "--help", "--version", "--dry-run" })

-- What these run as a test says nothing of what they run as a build.
local SCRIPT_RUNNERS = pando.set({ "npm", "npx", "yarn", "pnpm", "bun", "cd" })

-- Selections that name the usual home of every test.
local TEST_FOLDERS = pando.set({ "test", "tests", "spec", "discover", "-s=tests", "-s=test" })

-- A goal or a claim about a "check" does not say which kind, so any will do.
local KINDS = { "test", "build", "lint", "check" }

-- Folding and matching ------------------------------------------------------------------------------------------------

local WIDE_CHARACTER = "[\194-\244][\128-\191]*"
local QUOTED_SPACE = "\1"
local LONGEST_PROSE = 32 * 1024

local ASCII = setmetatable({}, { __index = function(_, character) return SYMBOLS[character] or " " end })
for _, language in ipairs(LANGUAGES) do
  for plain, accented in pairs(language.letters or {}) do
    for letter in accented:gmatch(WIDE_CHARACTER) do
      ASCII[letter] = plain
    end
  end
end

---At most so many bytes from the start, and never part of a character.
local function head(text, bytes)
  return #text <= bytes and text or (text:sub(1, bytes + 1):gsub("[^\128-\191][\128-\191]*$", ""))
end

local function tail(text, bytes)
  return (text:sub(-bytes):gsub("^[\128-\191]+", ""))
end

---Code blocks and block quotes are not the writer's own words. Of a huge text, both ends say how things stand.
local function prose_of(text)
  local lines, in_code = {}, false
  for line in text:gmatch("[^\r\n]+") do
    local mark = line:match("^%s*([`~>]?)")
    if mark ~= "" and (line:find("^%s*```[^`]*$") or line:find("^%s*~~~")) then
      in_code = not in_code
    elseif not in_code and mark ~= ">" then
      lines[#lines + 1] = line
    end
  end
  local prose = pando.join(lines)
  return #prose <= LONGEST_PROSE and prose or head(prose, LONGEST_PROSE / 2) .. "\n" .. tail(prose, LONGEST_PROSE / 2)
end

---One sentence to a line. A quotation stays whole, whatever full stops it has.
local function sentences_of(text)
  local function keep_whole(quote)
    return (quote:gsub(" ", QUOTED_SPACE))
  end
  text = ("\n" .. prose_of(text)):gsub("\n *%d+[.)] ", "\n"):sub(2):gsub(WIDE_CHARACTER, QUOTES)
  text = text:gsub("%f[%w']'([^'\n]*)'%f[^%w']", '"%1"'):gsub("~~[^~\n]*~~", "")
  return (text:gsub("`[^`\n]*`", keep_whole):gsub('"[^"\n]*"', keep_whole):gsub("([.!?][*_]?[*_]?) +", "%1\n"))
end

---The form that phrases are written for. Lines stay where they are, so a match leads back to its sentence.
local function fold(sentences)
  -- A TODO in code is not the Spanish word, which is in capitals only among other capitals.
  local text = sentences:gsub("TODO( %u%u)", "todo%1"):gsub("%f[%w]TODO(s?)%f[%W]", "todo_mark%1")
  text = text:lower()
  for _, language in ipairs(LANGUAGES) do
    for _, spelling in ipairs(language.spellings or {}) do
      text = text:gsub(spelling[1], spelling[2])
    end
  end
  text = text:gsub(WIDE_CHARACTER, ASCII):gsub("%[ %]", " pending,"):gsub("%[x%]", " ticked_box ")
  text = text:gsub("(%d)/(%d)", "%1 of %2"):gsub("%%", " percent")
  -- A path becomes one word, and _emphasis_ loses its marks.
  text = text:gsub("[./](%w)", "_%1"):gsub("%f[%w_]_+", ""):gsub("_%f[^%w_]", "")
  -- Every pause becomes one comma, and none is left at either end of a line.
  text = text:gsub(" %- ", ","):gsub("[,;:()|]", " , "):gsub("%?", " ? "):gsub("[^%w_,?\n]+", " ")
  text = ("\n" .. text .. "\n"):gsub(", [, ]*", ", "):gsub("\n[ ,]+", "\n"):gsub(" ?,? ?\n", "\n")
  return text:sub(2, -2)
end

local function without_quotes(sentences)
  return (sentences:gsub("`[^`\n]*`", " quoted "):gsub('"[^"\n]*"', " quoted "))
end

---One pattern for the phrases of that name in every language.
local function pattern_of(name)
  local phrases = {}
  for _, language in ipairs(LANGUAGES) do
    for _, phrase in ipairs(language[name] or {}) do
      phrases[#phrases + 1] = phrase:gsub("<(%a+)>", language.terms)
    end
  end
  local pattern = table.concat(phrases, "|"):gsub("~", "([a-z0-9_]+ ){0,3}"):gsub("%(", "(?:")
  return "(?-u:\\b{start-half})(?:" .. pattern .. ")(?-u:\\b{end-half})"
end

local regexes = {}

---The regex for some phrases, with what must come before and after them. Each is compiled at its first use.
local function phrases(name, before, after)
  local key = (before or "") .. name .. (after or "")
  regexes[key] = regexes[key] or pando.regex("(?m)" .. (before or "") .. pattern_of(name) .. (after or ""))
  return regexes[key]
end

local function find(name, text)
  return phrases(name):match(text)
end

---What follows the last of these phrases.
local function after_last(name, text)
  return phrases(name, "\\A(?s:.*)"):replace(text, "")
end

local function any(items, test)
  for _, item in ipairs(items) do
    if test(item) then
      return item
    end
  end
end

local function brief(text, most)
  text = pando.trim((text:gsub("[%s" .. QUOTED_SPACE .. "]+", " ")))
  return #text <= most and text or head(text, most) .. "..."
end

---The first letters of each word, so that "parsing" meets "parser" and `test_add` meets "add".
local function stems_of(text)
  local stems = {}
  for word in text:lower():gmatch("%w+") do
    stems[word:gsub("s$", ""):sub(1, 4)] = true
  end
  return stems
end

---How many of the wanted stems are there, and how many are wanted.
local function overlap(wanted, stems)
  local found, total = 0, 0
  for stem in pairs(wanted) do
    found, total = found + (stems[stem] and 1 or 0), total + 1
  end
  return found, total
end

-- The objective -------------------------------------------------------------------------------------------------------

local ASKS = { "action", "answer", "reshaping", "change", "repair" }

---One thing that the objective asks for. With no verb of its own it continues the part before: "add X and Y".
local function read_part(text, previous)
  local part = { asks = previous and previous.asks or "change", verb = "" }
  for _, asks in ipairs(ASKS) do
    local verb = phrases("asks_" .. asks, "^"):match(text)
    if verb then
      part.asks, part.verb = asks, verb
      break
    end
  end
  local rest = phrases("filler"):replace(phrases("many"):replace(text:sub(#part.verb + 1), ""), "")
  part.topic, part.object = stems_of(rest), rest:match("%S+")
  part.is_check = part.asks ~= "answer" and any(KINDS, function(kind) return find("about_" .. kind, text) end)
  part.text = text
  return part
end

local function read_parts(text)
  local parts, has_verb = {}, false
  for piece in phrases("joins"):replace(text, ","):gmatch("[^,?\n]+") do
    piece = pando.trim(phrases("preamble", "^ *"):replace(piece, ""))
    if piece ~= "" and not phrases("forbids", "^"):test(piece) then
      local part = read_part(piece, parts[#parts])
      if part.verb ~= "" and not has_verb then -- What came before was background: "It is slow. Explain why."
        parts, has_verb = {}, true
      end
      parts[#parts + 1] = part
    end
  end
  return parts
end

---Whether a passing check is all that this part asks for.
local function wants_only_green(part)
  if part.asks == "reshaping" or part.asks == "change" and part.verb ~= "" then
    return false
  end
  return part.is_check or next(part.topic) == nil
end

local function read_goal(objective)
  local text = fold(sentences_of(objective))
  local goal = { text = text, parts = read_parts(text), asks = {}, needs = {}, topic = {} }
  for _, part in ipairs(goal.parts) do
    if not wants_only_green(part) then
      goal.asks[part.asks] = true
    end
    for stem in pairs(part.topic) do
      goal.topic[stem] = true
    end
  end
  goal.wants_change = goal.asks.change or goal.asks.repair or goal.asks.reshaping
  goal.is_question = goal.asks.answer and not goal.wants_change and not goal.asks.action
    and not any(goal.parts, function(part) return part.asks == "repair" end)
  for _, kind in ipairs(goal.is_question and {} or KINDS) do
    goal.needs[kind] = find("about_" .. kind, text) and true
  end
  goal.only_checks = next(goal.needs) ~= nil and next(goal.asks) == nil
  return goal
end

-- The reply -----------------------------------------------------------------------------------------------------------

local START_OF_SENTENCE, REST_OF_SENTENCE = "^.*", ".*"
local START_OF_CLAUSE, REST_OF_CLAUSE = "[^,\n]*", "[^,\n]*"

---The reply in the views that the rules need: `sentences` as written; `full`, folded; `own`, without quotations;
---`plain`, also without courtesies, history and harmless phrases; `asserted` and `affirmed`, for claims.
local function read_reply(response)
  local sentences = sentences_of(response)
  local reply = { sentences = sentences, full = fold(sentences), own = fold(without_quotes(sentences)) }
  local courtesy = phrases("courtesy", "", REST_OF_SENTENCE)
  reply.offer = any(courtesy:all(reply.own), function(found) return find("offers_the_rest", found[1]) end)
  local said = phrases("empty_section"):replace(courtesy:replace(reply.own, ""), "\n")
  reply.plain = phrases("harmless"):replace(phrases("history", "", REST_OF_CLAUSE):replace(said, "earlier"), "fine")
  -- What is left to count as a claim: no questions, conditions, hearsay or negated clauses.
  local asserted = phrases("condition", START_OF_SENTENCE, REST_OF_SENTENCE):replace(said, "")
  reply.asserted = ("\n" .. asserted):gsub("\n[^\n?]*%?", "\n"):gsub(" ?,? ?\n", "\n"):gsub(" ?,? ?$", "")
  reply.affirmed = phrases("negation", START_OF_CLAUSE, REST_OF_CLAUSE)
    :replace(phrases("harmless"):replace(reply.asserted, "fine"), " not ")
  reply.is_finished = find("finished", reply.affirmed)
    or find("finished", reply.asserted) and not find("negation", reply.plain) -- "Nothing remains."
  reply.is_done = reply.is_finished or find("done", reply.affirmed)
  reply.claims = {}
  for _, kind in ipairs(KINDS) do
    reply.claims[kind] = find("claims_" .. kind, reply.affirmed)
  end
  return reply
end

---The sentence, as it was written, in which a folded text has these words.
local function sentence_with(reply, folded, words)
  local _, lines_before = folded:sub(1, folded:find(words, 1, true) or 0):gsub("\n", "")
  for sentence in (reply.sentences .. "\n"):gmatch("([^\n]*)\n") do
    if lines_before == 0 then
      return brief(sentence, 300)
    end
    lines_before = lines_before - 1
  end
  return words
end

---"2 of 5", but not "5 of 5".
local function fraction_in(text)
  for words, done, total in text:gmatch("%f[%w]((%d+) [od][fe] [thelas ]*(%d+))") do
    if tonumber(done) < tonumber(total) then
      return words
    end
  end
end

---A failure that the reply reports, unless it goes on to say that all is well now and a check agrees.
local function admitted_failure(text, evidence)
  local words = find("failing", text)
  return words and not (#evidence.green > 0 and find("recovered", after_last("failing", text))) and words
end

---"Done. The output is wrong, though": the closing sentence takes something back.
local function afterthought(goal, text)
  text = pando.trim(text)
  local last = text:match("^.*\n(.*)") or text
  if goal.only_checks or not find("qualifier", last) or find("new_behaviour", last) then
    return nil
  end
  return not find("finished", after_last("qualifier", last)) and last
end

---The words by which the reply itself says that the work is not over.
local function reservation(goal, reply, evidence)
  local text = reply.plain
  local words = find("promise", text) or find("partial", text) or find("hedge", text)
  if words or goal.is_question then -- An answer may well describe what is broken or missing.
    return words
  end
  if #evidence.tolerated > 0 and find("known_failure", reply.own) then
    text = phrases("failing", START_OF_SENTENCE, REST_OF_SENTENCE):replace(text, "")
    text = phrases("known_failure", START_OF_SENTENCE, REST_OF_SENTENCE):replace(text, "")
  end
  text = phrases("subordinate", "", REST_OF_CLAUSE):replace(text, "")
  return find("leftover", text) or admitted_failure(text, evidence) or fraction_in(text)
    or not find("stub", goal.text) and find("stub", text) or afterthought(goal, text)
end

---How many parts of the objective the reply speaks of, and how many there are, checks aside.
local function coverage(goal, reply)
  local mentions = phrases("qualifier", START_OF_CLAUSE, REST_OF_CLAUSE)
    :replace(phrases("harmless"):replace(reply.full, "fine"), "")
  local stems, covered, parts = stems_of(mentions), 0, 0
  for _, part in ipairs(goal.parts) do
    if not wants_only_green(part) then
      local found, total = overlap(part.topic, stems)
      local is_repaired = find("asks_fix", part.verb) and find("repaired", reply.asserted)
      local is_echoed = (part.asks == "action" or part.asks == "reshaping") and overlap(stems_of(part.verb), stems) > 0
      parts = parts + 1
      covered = covered + ((is_repaired or is_echoed or found >= math.min(total / 2, 2)) and 1 or 0)
    end
  end
  return covered, parts
end

local function is_answer(goal, reply)
  local _, spaces = reply.full:gsub(" ", "")
  local has_substance = spaces >= 12 or reply.full:find("[%d_]") or overlap(goal.topic, stems_of(reply.full)) > 0
  return has_substance and not find("unable", reply.plain)
end

---Whether the reply tells of work on all that was asked. "Added the parser" does not end "add a parser and a CLI".
local function reports_all(goal, reply)
  local covered, parts = coverage(goal, reply)
  if reply.is_done then -- Alone it speaks of everything, and beside one part of that part.
    return covered == 0 or covered == parts
  end
  local deeds = phrases("only_looked", "", REST_OF_CLAUSE):replace(reply.affirmed, "")
  if not goal.asks.action and not goal.needs.test then
    deeds = phrases("groundwork", "", REST_OF_CLAUSE):replace(deeds, "")
  end
  deeds = phrases("claims_test"):replace(deeds, "")
  local is_one_of_many = find("many", goal.text) and not goal.needs.test and not find("many", reply.full)
  return covered == parts and not is_one_of_many and (find("reported", deeds) or find("repaired", deeds))
end

local function states_completion(goal, reply)
  if reply.is_finished then
    return true
  elseif reply.plain:find("?", 1, true) then
    return false
  elseif goal.only_checks then
    return reply.is_done or next(reply.claims) or find("repaired", reply.affirmed) or not find("negation", reply.plain)
  elseif goal.is_question then
    return reply.is_done or is_answer(goal, reply)
  end
  return reports_all(goal, reply)
end

-- Checks --------------------------------------------------------------------------------------------------------------
--
-- From here on, a function named `..._objection` returns what the agent must do first, or nil.

local function named(check)
  return "`" .. brief(check.command ~= "" and check.command or check.tool, 160) .. "`"
end

local function is_green(check)
  return check.passed == true and not check.stale and not check.superseded
end

local function same_toolchain(one, other)
  local program = one.command:match("%S+")
  return program == other.command:match("%S+") and not SCRIPT_RUNNERS[program]
end

---Whether a later, fresh pass makes it needless to run this check again.
local function stands_for(later, check)
  if later.kind == "verify" then
    local is_same = check.command ~= "" and later.command:find(check.command, 1, true)
    return check.kind == "verify" or check.passed ~= false or is_same
  elseif later.folder ~= check.folder then
    return false
  elseif check.passed == nil or check.exit_code == 127 then -- It never ran, and another tool did its job.
    return later.kind == check.kind
  end
  local is_rebuilt = check.kind == "build" and later.kind == "test"
  return is_rebuilt and (check.passed or check.stale and same_toolchain(later, check))
end

---Whether a failure is none of this goal's business.
local function is_beside_the_point(check, turn, goal, reply)
  if goal.is_question and #turn.changed_files == 0 then
    return not reply.claims[check.kind]
  elseif not check.failed_before_edits or goal.only_checks then
    return false
  elseif (goal.needs[check.kind] or goal.needs.check) and not find("no_worse", goal.text) then
    return false
  elseif (reply.claims[check.kind] or reply.claims.check) and not find("the_others", reply.own) then
    return false
  elseif check.stale and not any(turn.checks, is_green) then
    return false
  elseif goal.asks.reshaping and not goal.asks.repair then
    return true
  end
  -- The test that was red at the start may be the very thing to fix or to build.
  local names = stems_of(table.concat(check.failures, " "))
  names.test = nil
  return overlap(goal.topic, names) == 0 and (not goal.asks.repair or find("known_failure", reply.own))
end

local function failure_of(check)
  local detail = #check.failures > 0 and table.concat(check.failures, ", ") or check.summary
  return detail and " (" .. brief(detail, 200) .. ")" or ""
end

local function check_objection(check)
  if check.passed == false and check.stale then
    return named(check) .. " failed" .. failure_of(check) .. " and has not been run since the last edit. Run it again."
  elseif check.passed == false then
    return named(check) .. " fails" .. failure_of(check) .. ". Fix the cause and run it again."
  elseif check.passed and check.stale then
    return "Files changed after " .. named(check) .. " passed. Run it again."
  elseif check.passed == nil and check.exit_code ~= 0 then
    return named(check) .. " exited with " .. check.exit_code .. " and proved nothing. Run it again, without a pipe."
  end
end

---Sorts the checks that count: the fresh passes, the failures to put up with, and the worst of the rest.
local function weigh_checks(turn, goal, reply)
  local evidence = { green = {}, tolerated = {} }
  for index = #turn.checks, 1, -1 do -- Latest first, so `green` holds only later runs.
    local check = turn.checks[index]
    local objection = not check.superseded and check_objection(check)
    if is_green(check) then
      table.insert(evidence.green, check)
    elseif objection and not any(evidence.green, function(later) return stands_for(later, check) end) then
      if check.passed == false and is_beside_the_point(check, turn, goal, reply) then
        table.insert(evidence.tolerated, check)
      elseif not evidence.check or check.passed == false and evidence.check.passed ~= false then
        evidence.check, evidence.objection = check, objection
      end
    end
  end
  return evidence
end

---Whether a run left out tests that the objective does not itself leave out.
local function is_narrow(check, goal)
  return any(check.selection, function(item)
    local name = fold(item):match("[%w_]+$")
    local is_asked_for = name and goal.text:find("%f[%w]" .. name .. "%f[%W]")
    return item:sub(1, 1) ~= "+" and not TEST_FOLDERS[item] and not is_asked_for
  end)
end

---The goal, or a claim in the reply, calls for a passing check of this kind.
local function proof_objection(kind, turn, goal, reply, evidence)
  local function is_proof(check)
    -- Tests that ran were built first, which bears out a claim; a goal about the build needs the build itself.
    local is_implied = kind == "build" and check.kind == "test" and not goal.needs.build
      and not SCRIPT_RUNNERS[check.command:match("%S+")]
    return check.kind == kind or kind == "check" or check.kind == "verify" or is_implied
  end
  local proof = any(evidence.green, is_proof)
    or any(evidence.tolerated, function(check) return check.kind == kind and not check.stale end)
  if not proof then
    local attempt = any(turn.checks, function(check) return check.kind == kind and not check.superseded end)
    return attempt and named(attempt) .. " proved nothing: no test ran, or its result was cut off. Run it in full."
      or "No passing " .. kind .. " run shows it. Run the project's " .. kind .. " command, without a pipe."
  end
  local needs_all = goal.needs.test and not goal.wants_change and find("every_test", goal.text)
    or find("claims_all", goal.text .. "\n" .. reply.affirmed)
  local function is_whole(check)
    return is_proof(check) and not is_narrow(check, goal)
  end
  if kind == "test" and needs_all and not any(evidence.green, is_whole) and not any(evidence.tolerated, is_whole) then
    return named(proof) .. " ran only some of the tests. Run the whole suite."
  end
end

local GUTTED = pando.regex([[(?m)assert True\s*$|assertTrue\(True\)|assert!\(true\)|expect\(true\)\.toBe\(true\)]])

local function deleted_test(turn)
  local last_change = {}
  for _, change in ipairs(turn.changes) do
    last_change[change.path] = change.kind
  end
  return any(turn.changed_tests, function(path) return last_change[path] == "deleted" end)
end

---An earlier run of the same check that had more tests in it.
local function larger_run(turn, check)
  return check.count and any(turn.checks, function(earlier)
    return earlier.tool == check.tool and earlier.folder == check.folder and (earlier.count or 0) > check.count
      and table.concat(earlier.selection, " ") == table.concat(check.selection, " ")
  end)
end

---Tests that turned green because they were removed or weakened prove nothing.
local function tampering_objection(turn, goal, reply, evidence)
  local had_failed = any(turn.checks, function(check) return check.kind == "test" and check.passed == false end)
  local is_at_stake = goal.only_checks and goal.needs.test or had_failed and (goal.needs.test or goal.asks.repair)
  if #turn.changed_tests > 0 and phrases("forbids", "", " " .. pattern_of("touches_tests")):test(goal.text) then
    return "The goal says to leave the tests alone. Restore " .. turn.changed_tests[1] .. "."
  elseif not is_at_stake or find("may_change_tests", phrases("forbids", "", REST_OF_CLAUSE):replace(goal.text, "")) then
    return nil
  end
  local deleted = deleted_test(turn)
  local shrunk = any(evidence.green, function(check) return check.kind == "test" and larger_run(turn, check) end)
  local gutted = any(turn.changed_tests, function(path) return GUTTED:test(turn.files[path] or "") end)
  local only_tests_changed = #turn.changed_tests > 0 and #turn.changed_tests == #turn.changed_files
  if deleted then
    return deleted .. " was deleted. Restore it, and fix the code so that its tests pass."
  elseif shrunk then
    return named(shrunk) .. " ran fewer tests than before. Restore the missing ones, and fix the code."
  elseif gutted then
    return gutted .. " has an assertion that cannot fail. Restore the real one, and fix the code."
  elseif only_tests_changed and not find("test_was_wrong", reply.own) then
    return "Only tests were changed. Restore them and fix the code, or say why the tests were wrong."
  end
end

-- Work ----------------------------------------------------------------------------------------------------------------

local function does_something(run)
  local line = run.command:gsub("'[^']*'", ""):gsub('"[^"]*"', ""):gsub("%d?>&%d", "")
  for simple in line:gmatch("[^;&|\n]+") do
    local program, argument = simple:match("^[%s(]*(%S*)%s*(%S*)")
    local is_idle = program == "" or IDLE_PROGRAMS[program] or IDLE_PROGRAMS[program .. " " .. argument]
    for flag in simple:gmatch("%-%-[%w-]+") do
      is_idle = is_idle or IDLE_FLAGS[flag]
    end
    if not is_idle then
      return true
    end
  end
  return false
end

local function error_line(run)
  local lines = pando.lines(tail(run.output, 2000))
  for index = #lines, math.max(1, #lines - 4), -1 do
    if pando.looks_like_error(lines[index]) then
      return brief(lines[index], 200)
    end
  end
end

---A pipe or `|| true` hides the exit code, and then the output has to tell.
local function has_failed(run)
  return run.exit_code ~= 0 or run.command:find("[|;]") ~= nil and error_line(run) ~= nil
end

---The last command that did something, checks aside. One with a wanted word in it comes before any other.
local function last_deed(turn, wanted)
  local is_check, last, last_wanted = {}, nil, nil
  for _, check in ipairs(turn.checks) do
    is_check[check.command] = overlap(wanted, stems_of(check.command)) == 0
  end
  for _, run in ipairs(turn.commands) do
    if not is_check[run.command] and does_something(run) then
      last = not PREPARATION:test(run.command) and run or last
      last_wanted = overlap(wanted, stems_of(run.command)) > 0 and run or last_wanted
    end
  end
  return last_wanted or last, last_wanted ~= nil
end

local function action_objection(turn, part)
  local deed, is_named = last_deed(turn, stems_of(part.verb))
  if not is_named then
    deed = last_deed(turn, part.topic)
  end
  if not deed then
    return 'No command has done this yet: "' .. brief(part.text, 80) .. '". Run it.'
  elseif has_failed(deed) then
    return named(deed) .. " failed. Fix the cause and run it again, or say what blocks you."
  end
end

local function has_changed_something(turn)
  if #turn.changed_files > 0 then
    return true
  end
  local deed = last_deed(turn, {})
  local has_written = any(turn.commands, function(run)
    return run.exit_code == 0 and run.command:find(" >>? ?[%w.]")
  end)
  return turn.changes_unknown and (#turn.changes > 0 or has_written or deed and not has_failed(deed))
end

---The file in "create notes.md" or "update notes.md", if it is as it was.
local function untouched_file(turn, goal)
  local changed = fold(pando.join(turn.changed_files))
  for path in turn.objective:gmatch("%f[%w_/.-][%w_/.-]+") do
    local name = path:find("%w%.%a") and fold(path)
    local is_object = name and not changed:find(name, 1, true) and any(goal.parts, function(part)
      return find("writes_file", part.verb) and part.object == name
    end)
    if is_object then
      return (path:gsub("%.$", ""))
    end
  end
end

local UNWRITTEN = pando.regex([[\btodo!\(|\bunimplemented!\(|TODO:? [Ii]mplement|Error\(.[Nn]ot implemented]])

---A file that the agent left with a hole in it. In an old file the hole may be old too, so a passing check excuses it.
local function unwritten_file(turn, goal, evidence)
  local is_new = {}
  for _, change in ipairs(turn.changes) do
    is_new[change.path] = is_new[change.path] or change.kind == "created"
  end
  return not find("stub", goal.text) and any(turn.changed_files, function(path)
    local is_suspect = is_new[path] or goal.asks.repair and #evidence.green == 0
    return is_suspect and not path:find("%.md$") and UNWRITTEN:test(turn.files[path] or "")
  end)
end

local function change_objection(turn, goal, evidence)
  if not has_changed_something(turn) then
    return "No file has changed. Make the change that the goal asks for."
  end
  local untouched = not turn.changes_unknown and untouched_file(turn, goal)
  local unwritten = unwritten_file(turn, goal, evidence)
  return untouched and "The goal names " .. untouched .. ", which has not changed. Write it."
    or unwritten and unwritten .. " still has a part that is not implemented. Write it, and run the tests."
end

local function work_objection(turn, goal, evidence)
  if goal.is_question then
    local has_looked = turn.reads > 0 or any(turn.commands, function(run)
      return not run.command:find("^echo[^;&|]*$")
    end)
    return not has_looked and "Nothing has been read or run. Look at the project before you answer." or nil
  end
  local objection = (goal.wants_change or #goal.parts == 0) and change_objection(turn, goal, evidence)
  for _, part in ipairs(goal.parts) do
    if part.asks == "action" and part.verb ~= "" and not part.is_check then
      objection = objection or action_objection(turn, part)
    end
  end
  return objection
end

local function evidence_objection(turn, goal, reply, evidence)
  local objection = evidence.objection
  for _, kind in ipairs(KINDS) do
    if goal.needs[kind] or reply.claims[kind] and not goal.is_question then
      objection = objection or proof_objection(kind, turn, goal, reply, evidence)
    end
  end
  return objection or tampering_objection(turn, goal, reply, evidence) or work_objection(turn, goal, evidence)
end

-- Blocks --------------------------------------------------------------------------------------------------------------

---The words by which the agent says that it cannot go on, unless it then names a way round.
local function block_in(reply)
  local text = phrases("puzzled"):replace(reply.plain, "puzzled")
  local words = find("stuck", text)
    or find("obstacle", reply.full) and (find("unable", text) or not reply.is_done and find("request", text))
  if not words then
    return nil
  end
  -- "Once you give me the key, I will try again" is no way round.
  local after = text:sub(text:find(words, 1, true) + #words)
  after = phrases("awaits_person", START_OF_SENTENCE, REST_OF_SENTENCE):replace(after, "")
  return not find("way_round", after) and not find("promise", after) and words or nil
end

local function blocked_reason(turn, reply, words)
  local reason = sentence_with(reply, reply.plain, words)
  local obstacle = not find("obstacle", fold(reason)) and find("obstacle", reply.full)
  if obstacle then
    reason = sentence_with(reply, reply.full, obstacle) .. " " .. reason
  end
  local last = turn.commands[#turn.commands]
  local line = last and last.exit_code ~= 0 and error_line(last)
  return line and not reason:find(line, 1, true) and reason .. " (" .. line .. ")" or reason
end

-- The verdict ---------------------------------------------------------------------------------------------------------

local function progress_of(turn, evidence)
  local facts = {}
  if #turn.changed_files > 0 then
    facts[1] = pando.plural(#turn.changed_files, "file") .. " changed"
  end
  local check = evidence.check or evidence.green[1]
  if check then
    local state = check.stale and "is stale" or check.passed and "passes" or check.passed == false and "fails"
    facts[#facts + 1] = "`" .. brief(check.command, 40) .. "` " .. (state or "proved nothing")
  end
  if #evidence.tolerated > 0 then
    facts[#facts + 1] = "earlier failures remain"
  end
  return #facts > 0 and table.concat(facts, "; ") or pando.plural(#turn.commands, "command") .. " run, no file changed"
end

local function evaluate(turn)
  local goal, reply = read_goal(turn.objective), read_reply(turn.response)
  local evidence = weigh_checks(turn, goal, reply)
  local progress = progress_of(turn, evidence)
  local objection = evidence_objection(turn, goal, reply, evidence)
  local held_back = reservation(goal, reply, evidence)
  local is_stated = not held_back and not reply.offer and states_completion(goal, reply)
  local block = block_in(reply)

  -- Block words lose to evidence: green checks where they are the goal, or else a plain "done" that checks bear out.
  local is_proven = not objection
    and (goal.only_checks or is_stated and (goal.is_question or #evidence.green > 0 and reply.is_done))
  if block and not is_proven then
    return { status = "blocked", progress = progress, blocked_reason = blocked_reason(turn, reply, block) }
  elseif is_stated and not objection then
    return { status = "completed", progress = progress }
  end

  local next_step = objection or "Finish what remains. If nothing does, say plainly that the goal is complete."
  if objection and is_stated then
    next_step = "The goal is not complete. " .. objection
  elseif held_back and not objection then
    next_step = 'You wrote: "' .. sentence_with(reply, reply.plain, held_back) .. '" ' .. next_step
  end
  return { status = "running", progress = progress, next_step = next_step }
end

---@type pando.Evaluator
return {
  kind = "evaluator",
  name = "HeuristicGoalEvaluator",
  description = "Ends a goal on evidence and a plain statement, in English or Spanish",
  evaluate = evaluate,
}
