import { anyOf } from './text.js';

/** The words by which a standing instruction is known in one language, each as a pattern. */
export interface Cues {
  /** "From now on". */
  readonly scope: string;
  /** "Always" and "never". */
  readonly ever: string;
  /** Verbs that one says to an assistant, in the imperative. */
  readonly imperative: string;
}

function cues(scope: string, ever: string, imperative: string): Cues {
  return { scope: anyOf(scope), ever: anyOf(ever), imperative: anyOf(imperative) };
}

export const ENGLISH = cues(
  `from_now_on from_here_on from_this_point going_forward henceforth in_(?:the_)?future, at_all_times until_I_say
  for_the_rest_of_(?:this|the|our) throughout_(?:this|our) (?:this|our)_(?:whole|entire)_(?:chat|conversation|project)
  (?:in|for|with)_(?:all|every|each)_(?:of_)?(?:your_|future_)?(?:repl|answer|response|message)\\w*
  (?:whenever|every_time|each_time|any_time)_(?:I_(?:ask|say|send|paste|give)|you) (?:standing|ground|house)_rules?
  standing_instructions? under_no_circumstances`,
  'always never',
  `use answer reply respond write speak talk say tell give show include add put mention suggest recommend propose offer
  ask call address refer cite quote explain translate format list run commit push merge deploy edit modify change touch
  delete remove overwrite rename create install import test check confirm verify assume invent guess make_up reveal
  share send store log print output return prefer avoid follow stick start begin end sign convert round spell treat
  apologi[sz]e break_character stay_in_character provide book keep_(?:\\w+_){1,3}(?:short|brief|concise|under|in|to)
  be_(?:brief|concise|formal|polite|direct)`,
);

/** Languages that put spaces between words. */
export const SPACED: readonly Cues[] = [
  cues(
    'a_partir_de_ahora de_ahora_en_adelante desde_ahora a_partir_de_agora de_agora_em_diante daqui_(?:em_diante|pra_frente|para_a_frente)',
    'siempre nunca jamás sempre jamais',
    `resp[oó]nde(?:me|s)? respondas? contesta contestes usa uses? utiliza utilices escribe escribas escreva h[aá]bla(?:me)?
    hables fale sugieras sugira recomiendes recomende menciones? incluye incluyas inclua dame ll[aá]mame evita evite`,
  ),
  cues(
    "désormais dorénavant à_partir_de_maintenant à_l'avenir",
    'toujours jamais',
    `répond(?:s|ez) utilisez? écri(?:s|vez) parlez? proposez? suggère suggérez mentionnez? donnez? appelle(?=-) évitez?
    tutoie modifiez?`,
  ),
  cues(
    'ab_jetzt ab_sofort von_nun_an von_jetzt_an künftig in_zukunft',
    'immer nie niemals stets',
    `antworten? verwenden? benutzen? nutze schreibe? sprich schlage? empfiehl erwähne gib nenne? vermeide duze ändere`,
  ),
  cues(
    "d'ora_in_(?:poi|avanti) da_ora_in_poi da_adesso",
    'sempre mai',
    'rispondi(?:mi)? usa usare scrivi parla(?:mi)? suggerire proporre chiamami evita',
  ),
  cues(
    'отныне с_этого_момента впредь с_сегодняшнего_дня',
    'всегда никогда',
    '(?:отвечай|используй|пиши|говори|предлагай|упоминай|называй|обращайся|меняй|удаляй)(?:те)?',
  ),
  cues('अब_से आगे_से', 'हमेशा कभी', 'जवाब_(?:दो|दें|देना|दीजिए) उत्तर_(?:दो|दें|देना|दीजिए) मत लिखो लिखें बोलो बताओ बताएं करें'),
  cues('من_الآن من_الان', 'دائما دائماً دائمًا أبدا أبداً أبدًا', 'أجب اجب استخدم اكتب تحدث تستخدم تقترح تذكر'),
];

/** Languages that join words to their neighbours. */
export const UNSPACED: readonly Cues[] = [
  cues(
    '从现在[开起] 從現在[開起] 从今以后 今[后後] 以[后後]',
    '始[终終] 永[远遠] 一律 一直 每次 总是 [绝絕][对對] 千万',
    '[请請] 不要 不许 不准 别用 回答 回[复覆] 叫我',
  ),
  cues('これから 今後 以降', '常に いつも 必ず 絶対に 決して', 'ください 下さい ないで 答えて すること'),
  cues('앞으로 지금부터 이제부터', '항상 언제나 절대 반드시', '주세요 해_?줘 마세요 지_마 답해'),
];

/** Matches the pattern `spaced` as a whole word, and `unspaced` anywhere. */
function either(spaced: string, unspaced: string): RegExp {
  return new RegExp(`(?<![\\p{L}\\p{M}'])(?:${spaced})(?![\\p{L}\\p{M}'])|${unspaced}`, 'iu');
}

const inAnyLanguage = (spaced: string, unspaced: string): RegExp => either(anyOf(spaced), anyOf(unspaced));

function cue(name: keyof Cues): RegExp {
  const joined = (languages: readonly Cues[]): string => languages.map((cues) => cues[name]).join('|');
  return either(joined([ENGLISH, ...SPACED]), joined(UNSPACED));
}

/** The words by which a later sentence changes an instruction, in all these languages at once. */
export const CHANGES = {
  scope: cue('scope'),
  ever: cue('ever'),
  order: cue('imperative'),
  negation: inAnyLanguage(
    `never not don't mustn't no avoid without nunca jamás não jamais ne pas nie niemals nicht keinen? keine non mai
    никогда не कभी मत नहीं لا`,
    '不要 不许 不准 别 ないで 決して 마세요 지_마',
  ),
  /** Ends what was to be done. */
  cease: inAnyLanguage(
    `stop quit no_longer no_more any_?more no_need don't_(?:have|need)_to instead_of rather_than deja_de ya_no en_(?:vez|lugar)_de
    pare_de em_vez_de arrêtez? plus_besoin au_lieu_de hör_auf nicht_mehr (?:an)?statt smetti invece_di перестань(?:те)?
    больше_не вместо`,
    '不用再? 不必再? 不再 不要再 别再 やめて 그만',
  ),
  /** Ends a ban. */
  allow: inAnyLanguage(
    `you_(?:can|may) feel_free (?:is|are|it's)_(?:fine|ok|okay|allowed) (?<!no_)puedes (?<!não_)pode (?:tu_peux|vous_pouvez)
    darfst kannst (?<!non_)puoi (?<!не_)можешь можно`,
    '(?<!不)可以 てもいい 도_돼요? 도_됩니다',
  ),
  /** With `rule`, takes an instruction back. */
  undo: inAnyLanguage(
    `forget ignore disregard scrap scratch drop cancel withdraw never_mind take_back no_longer_applies olvida ignora esqueça
    oubliez? vergiss ignoriere dimentica забудь(?:те)? отмени भूल_जाओ انس تجاهل`,
    '忘[掉记記了] 取消 忽略 作废 忘れて 取り消 잊어 취소',
  ),
  rule: inAnyLanguage(
    `(?:previous_|earlier_)?(?:rule|instruction|restriction)s? ban request I_(?:said|asked|told) (?<=(?:forget|scratch|scrap)_)that reglas? regras?
    instrucci[oó]n(?:es)? dije disse règles? consignes? j'ai_dit regeln? anweisung(?:en)? gesagt regol[ae] detto правил[оа]
    говорила? नियम القاعدة`,
    '规则 規則 要求 说[过的] ルール 指示 규칙',
  ),
  correction: inAnyLanguage(
    'actually instead after_all changed_my_mind mejor plutôt finalement stattdessen doch invece лучше',
    '改[用成为] 其实 やっぱり 代わりに 대신',
  ),
  /** Orders another value, with no verb of the instruction. */
  switchTo: inAnyLanguage(
    'switch_(?:back_)?to go_back_to vuelve_al? cambia_al? passez?_(?:à|au|en) wechsle_zu',
    '换[成回]',
  ),
  now: inAnyLanguage('now again ahora agora maintenant jetzt wieder adesso теперь снова अब الآن', '现在 現在 이제'),
  every: inAnyLanguage('all every todas toutes alle tutte все', '所有 全部 すべて 모든'),
  /** Sets how the user is addressed. */
  address: inAnyLanguage(
    'call_me address_me refer_to_me ll[aá]mame appelle[z]?-moi nenne?_mich chiamami называй_меня',
    '叫我 と呼んで',
  ),
} as const;
