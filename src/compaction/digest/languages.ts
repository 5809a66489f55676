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
  apologi[sz]e break_character stay_in_character provide book keep_(?:\\w+_){1,3}(?:short|options|concise|under|in|to)
  be_(?:options|concise|formal|polite|direct)`,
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
