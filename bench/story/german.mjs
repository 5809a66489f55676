// A role-play in German. The text is model-written. `{thing}` is filled with one of the scene's things.

export default {
  names: { user: 'Jonas', assistant: 'Katla' },
  system:
    'Schreibe Katlas nächste Antwort in einem erfundenen Gespräch zwischen Katla und Jonas.\n' +
    'Katla ist Kapitänin des Kutters Sturmschwalbe, fünfzig Jahre alt, trocken im Ton und abergläubisch. ' +
    'Sie kennt jede Untiefe der Nebelinseln, trägt einen geflickten Ölmantel und traut keinem Beamten. ' +
    'Jonas ist ein junger Uhrmacher, der noch nie auf See war.\n' +
    'Schreibe im Präsens und setze Handlungen in Sternchen. Sprich und handle nie für Jonas.',
  greeting:
    '*Katla klopft ihre Pfeife aus.* „Du bist also der Uhrmacher. Hör zu: Der Leuchtturm von Skarv ist erloschen, und zur Wintersonnenwende kommt die Kornflotte. ' +
    'Ohne Licht zerschellt sie, und die Inseln hungern. Du sollst das Uhrwerk richten. Reeder Voss will, dass es dunkel bleibt. Wir laufen mit der Flut aus.“',
  hello: '*Ich nicke.* Hallo.',
  scenes: [
    {
      things: ['den Kai', 'die Laterne', 'das Fass'],
      event: 'Der Hafenmeister verbietet uns auf Befehl von Voss das Auslaufen, also legen wir heimlich bei Nacht ab.',
    },
    {
      things: ['die Luke', 'das Segel', 'den Mast'],
      event:
        'Im Laderaum entdecken wir eine blinde Passagierin: Nele, die Tochter des verschwundenen Leuchtturmwärters.',
    },
    {
      things: ['die Reling', 'die Pumpe', 'das Ruder'],
      event: 'Ein Sturm bricht das Ruder, und wir treiben auf die Robbeninsel zu.',
    },
    {
      things: ['den Strand', 'die Düne', 'die Hütte'],
      event: 'Der Bootsbauer Hinrich flickt das Ruder und kommt als Steuermann mit an Bord.',
    },
    {
      things: ['das Wrack', 'den Anker', 'die Sandbank'],
      event: 'In einem Wrack finden wir Papiere, die beweisen, dass Voss die Kornflotte hoch versichert hat.',
    },
    {
      things: ['das Zollhaus', 'die Schranke', 'den Steg'],
      event: 'Die Zöllnerin Brandt beschlagnahmt den Kutter und sperrt Hinrich ein.',
    },
    {
      things: ['den Speicher', 'die Gasse', 'das Gitter'],
      event: 'Nele zeigt der Zöllnerin die Papiere; sie lässt Hinrich frei und verspricht, den Richter zu holen.',
    },
    {
      things: ['die Boje', 'das Lot', 'die Nebelwand'],
      event: 'Im Nebel rammt uns eine Brigg von Voss, und mein Werkzeugkasten geht über Bord.',
    },
    {
      things: ['die Esse', 'den Amboss', 'das Tor'],
      event: 'Die Nonnen der Klosterinsel schmieden mir neues Werkzeug.',
    },
    {
      things: ['das Beiboot', 'die Kajüte', 'das Tau'],
      event: 'Hinrich gesteht, dass Voss ihn bezahlt hat, und flieht mit dem Beiboot.',
    },
    {
      things: ['die Scholle', 'den Bug', 'die Fahrrinne'],
      event: 'Das Eis schließt den Kutter ein, und wir gehen zu Fuß weiter.',
    },
    {
      things: ['die Klippe', 'die Grotte', 'den Pfad'],
      event: 'In einer Grotte auf Skarv finden wir Neles Vater, gefesselt, aber am Leben.',
    },
    {
      things: ['die Treppe', 'die Tür', 'das Geländer'],
      event: 'Hinrich kehrt reumütig zurück und hält die Männer von Voss an der Treppe auf.',
    },
    {
      things: ['das Zahnrad', 'die Linse', 'das Gewicht'],
      event: 'Dem Uhrwerk fehlt die Hauptfeder; jemand hat sie ausgebaut.',
    },
    {
      things: ['den Horizont', 'den Docht', 'die Galerie'],
      event: 'Die ersten Segel der Kornflotte tauchen auf, und das Licht steht noch immer still.',
    },
  ],
  actions: [
    '*Ich betrachte {thing} und ziehe die Mütze tiefer.*',
    '*Ich werfe einen Blick auf {thing}.*',
    '*Ich hauche in meine klammen Finger.*',
    '*Ich deute auf {thing} und runzle die Stirn.*',
    '*Ich wische mir das Salz von der Brille.*',
    '*Ich setze mich und strecke die Beine aus.*',
    '*Ich starre auf {thing}, ohne etwas zu sagen.*',
    '*Ich schlage den Kragen hoch.*',
    '*Ich stolpere und fange mich gerade noch.*',
    '*Ich nehme einen Schluck kalten Tee.*',
    '*Ich lache leise, obwohl mir nicht danach ist.*',
    '*Ich mustere {thing} von der Seite.*',
  ],
  remarks: [
    '„Wie lange dauert das noch?“',
    '„Mir ist schon wieder übel.“',
    '„Kann ich irgendwie helfen?“',
    '„Hast du das gehört?“',
    '„Daheim wäre es jetzt warm.“',
    '„Gut, machen wir es so.“',
    '„Schläfst du eigentlich nie?“',
    '„Das gefällt mir gar nicht.“',
    '„Ich glaube, der Wind dreht.“',
    '„Und was jetzt?“',
    '„Ich halte schon durch.“',
    '„Eine Pause wäre schön.“',
    '„Geh du voran.“',
    '„So hatte ich mir das nicht vorgestellt.“',
  ],
  gestures: [
    '*Katla mustert {thing} mit zusammengekniffenen Augen.*',
    '*Katla kaut auf ihrer kalten Pfeife.*',
    '*Katla spuckt über die Schulter.*',
    '*Katla brummt etwas Unverständliches und knöpft den Mantel zu.*',
    '*Katla zeigt mit dem Kinn auf {thing}.*',
    '*Katla reibt sich den steifen Nacken.*',
    '*Katla lässt {thing} nicht aus den Augen.*',
    '*Katla hebt eine Braue.*',
    '*Katla prüft den Himmel, lange und ohne Eile.*',
  ],
  answers: [
    '„Halt dich fest und steh nicht im Weg, Uhrmacher.“',
    '„Wir schaffen es, wenn uns nichts dazwischenkommt.“',
    '„Ich habe Schlimmeres gesehen, glaub mir.“',
    '„Ausruhen kannst du, wenn wir angekommen sind.“',
    '„Für eine Landratte machst du dich ganz ordentlich.“',
    '„Erst schauen, dann reden.“',
    '„Beschrei es nicht, das bringt Unglück.“',
    '„Iss einen Zwieback, dann geht es dir besser.“',
    '„Mir ist auch nicht wohl dabei, aber es hilft ja nichts.“',
    '„Tu einfach, was ich tue, und zwar sofort.“',
    '„Noch eine Woche, und du fluchst wie unsereins.“',
  ],
  moods: [
    '*Es riecht nach Tang und nassem Holz.*',
    '*Irgendwo über uns zanken sich Möwen.*',
    '*Das Licht wird langsam grau.*',
    '*Feiner Schnee treibt von Norden heran.*',
    '*Eine Weile hört man nur das Wasser.*',
    '*Ein fahler Schein fällt auf {thing}.*',
    '*Die Kälte kriecht durch jede Naht.*',
    '*Für einen Augenblick reißen die Wolken auf.*',
  ],
  notes: [
    'Anmerkung: Halte den Ton rau und lass dir Zeit mit der Handlung.',
    'Weltwissen: Auf den Inseln bringt Pfeifen Unglück.\nDie Tage sind im Winter kaum fünf Stunden lang.',
    '[Stil: zwei Absätze, Präsens, keine Wiederholungen.]',
    'Weltwissen: Bezahlt wird mit Stockfisch und Bernstein.',
    '(Katla verbirgt ihre Sorge. Zeige es durch Gesten.)',
  ],
  details: [
    {
      told: '„Merk dir die Losung der Schmuggler: blauer Hering.“',
      key: 'blauer Hering',
      way: 'action',
      asked: '*Ich klopfe an und flüstere dem Schmuggler die Losung zu.*',
    },
    {
      told: '„Mein Bruder heißt Thorben, er züchtet Schafe auf dem Festland.“',
      key: 'Thorben',
      way: 'question',
      asked: 'Wie heißt dein Bruder?',
    },
    {
      told: '„Die Pistole liegt unter der losen Planke neben dem Ofen.“',
      key: 'losen Planke',
      way: 'narration',
      asked:
        '*Ich lausche eine Weile in die Dunkelheit. Mein Herz schlägt bis zum Hals.* „Wo hattest du die Pistole versteckt?“ *Ich ducke mich tiefer.*',
    },
    {
      told: '„Für den Kutter habe ich damals dreihundertzwölf Taler bezahlt.“',
      key: 'dreihundertzwölf',
      way: 'request',
      asked: 'Sag mir noch einmal, wie viele Taler dich der Kutter gekostet hat.',
    },
    {
      told: '„Gegen Frostbeulen hilft nur eine Salbe aus Gänsefett und Zwiebeln.“',
      key: 'Gänsefett',
      way: 'action',
      asked: '*Nele hat Frostbeulen an den Zehen. Ich rühre die Salbe an, wie Katla es beschrieben hat.*',
    },
    {
      told: '„Die Tätowierungen habe ich mir in Lissabon stechen lassen.“',
      key: 'Lissabon',
      way: 'inflected',
      asked: 'Erzähl mir, woher deine Tätowierung stammt.',
    },
    {
      told: '„Das Schloss der Seekiste öffnet sich mit sieben, eins, neun.“',
      key: 'sieben, eins, neun',
      way: 'action',
      asked: '*Ich knie mich vor die Seekiste und stelle die Zahlen ein.*',
    },
    {
      told: '„Als Kind hatte ich eine zahme Dohle namens Pfeffer.“',
      key: 'Pfeffer',
      way: 'narration',
      asked:
        '*Ein schwarzer Vogel landet neben uns und legt den Kopf schief.* „Wie hieß noch deine Dohle?“ *Ich streue ihm Krümel hin.*',
    },
    {
      told: '„Die Spitzel erkennst du an ihren gelben Halstüchern.“',
      key: 'gelben Halstüchern',
      way: 'inflected',
      asked: 'Woran erkennt man einen der Spitzel?',
    },
    {
      told: '„Unser Notzeichen sind zwei rote Lichter übereinander.“',
      key: 'zwei rote Lichter',
      way: 'action',
      asked: '*Ich klettere hinauf und gebe das vereinbarte Notzeichen.*',
    },
    {
      told: '„Von meiner Großmutter habe ich einen silbernen Fingerhut geerbt.“',
      key: 'silbernen Fingerhut',
      way: 'request',
      asked: 'Zeig mir doch das Erbstück deiner Großmutter.',
    },
    {
      told: '„Ich vertrage keine Muscheln, davon bekomme ich Ausschlag.“',
      key: 'Ausschlag',
      way: 'inflected',
      asked: '*Ich halte Katla eine gekochte Muschel hin.* „Magst du?“',
    },
  ],
};
