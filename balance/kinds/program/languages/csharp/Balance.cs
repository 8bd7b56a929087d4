// Lets `balance` play a game in C#. It speaks version 1 of the protocol, and needs only the standard library.
//
//   class Bridge : Balance.Game {
//       public override object Describe() => new {
//           @params = new { speed = 1 }, actions = new[] { "none", "jump" }, observation = 2, step_seconds = 1.0 / 60 };
//       public override void Reset(Balance.Json values) { ... }   // (double)values["speed"]; use Balance.Dice.Next()
//       public override void Step(Balance.Json action) { ... }    // (int)action, which counts from 0
//       public override object State() => new { observation = new[] { y, gap }, score, over };
//       static void Main() => new Bridge().Serve();
//   }
//
// Optional: override Save, Restore and Frame. A reply is an anonymous object, or a dictionary.
using System;
using System.Collections;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.Text;

namespace Balance
{
    public abstract class Game
    {
        /// <summary>Whether `balance` started this process.</summary>
        public static bool Active => Environment.GetEnvironmentVariable("BALANCE") != null;

        public abstract object Describe();
        public abstract void Reset(Json values);
        public abstract void Step(Json action);
        public abstract object State();
        public virtual object Save() => null;
        /// <summary>A seat other than 0 asks to deal anew what that seat cannot see.</summary>
        public virtual void Restore(Json saved, int seat) { }
        public virtual object Frame() => null;

        /// <summary>Answers requests, and returns when it is told to close.</summary>
        public void Serve()
        {
            var encoding = new UTF8Encoding(false);
            var input = new StreamReader(Console.OpenStandardInput(), encoding);
            var output = new StreamWriter(Console.OpenStandardOutput(), encoding);
            for (string line; (line = input.ReadLine()) != null;)
            {
                var request = Json.Parse(line);
                if ((string)request["op"] == "close") return;
                string reply;
                try { reply = Answer(request); }
                catch (Exception error) { reply = Json.Write(new { error = error.ToString() }); }
                output.Write("{\"reply_to\":" + (long)request["id"] + "," + reply.Substring(1) + "\n");
                output.Flush();
            }
        }

        string Answer(Json request)
        {
            switch ((string)request["op"])
            {
                case "describe":
                    var features = new List<string> { "batch" };
                    foreach (var name in new[] { "Save", "Frame" })
                        if (GetType().GetMethod(name, Type.EmptyTypes).DeclaringType != typeof(Game))
                            features.Add(name.ToLowerInvariant());
                    return "{\"protocol\":1,\"features\":" + Json.Write(features) + "," + Json.Write(Describe()).Substring(1);
                case "reset":
                    Dice.Seed((long)request["seed"]);
                    Reset(request["values"]);
                    return Json.Write(State());
                case "step":
                    Step(request["action"]);
                    return Json.Write(State());
                case "save":
                    return Json.Write(new { state = new { dice = Dice.Position, game = Save() } });
                case "restore":
                    if (request.Has("seed")) Dice.Seed((long)request["seed"]);
                    else Dice.Position = (long)request["state"]["dice"];
                    Restore(request["state"]["game"], request.Has("seat") ? (int)request["seat"] : 0);
                    return "{\"restored\":true}";
                case "frame":
                    return Json.Write(Frame());
                case "batch":
                    return "{\"replies\":[" + string.Join(",", request["requests"].Items.ConvertAll(Answer)) + "]}";
                default:
                    throw new ArgumentException("unknown op");
            }
        }
    }

    /// <summary>Seeded on each reset. The JavaScript and Lua files give the same numbers for the same seed.</summary>
    public static class Dice
    {
        const long Modulus = 2147483647;
        internal static long Position = 1;

        /// <summary>A number from 0 up to 1.</summary>
        public static double Next()
        {
            Position = Position * 48271 % Modulus;
            return (Position - 1) / (double)(Modulus - 1);
        }

        /// <summary>A whole number from 0 up to, but not including, the count.</summary>
        public static int Next(int count) => (int)(Next() * count);

        public static void Seed(long number)
        {
            Position = number % (Modulus - 1) + 1;
            // Without this mixing, neighbouring seeds would give related games.
            for (int round = 0; round < 4; round++)
            {
                Next();
                Position = (Position % 65536 * (Position / 65536 + 40503) + Position) % (Modulus - 1) + 1;
            }
        }
    }

    /// <summary>A value in a request. Index it by name or place, and cast it to a number, bool or string.</summary>
    public sealed class Json
    {
        static readonly CultureInfo Plain = CultureInfo.InvariantCulture;
        readonly object value;

        Json(object value) { this.value = value; }

        public List<Json> Items => (List<Json>)value;
        public Json this[int place] => Items[place];
        public Json this[string name] => Has(name) ? Members[name] : throw new KeyNotFoundException(name);
        public bool Has(string name) => Members.ContainsKey(name);
        Dictionary<string, Json> Members => (Dictionary<string, Json>)value;

        public static explicit operator double(Json json) => (double)json.value;
        public static explicit operator float(Json json) => (float)(double)json.value;
        public static explicit operator int(Json json) => (int)(double)json.value;
        public static explicit operator long(Json json) => (long)(double)json.value;
        public static explicit operator bool(Json json) => (bool)json.value;
        public static explicit operator string(Json json) => (string)json.value;

        // Requests have no spaces between values.
        internal static Json Parse(string text) { int at = 0; return Parse(text, ref at); }

        static Json Parse(string text, ref int at)
        {
            int start = at++;
            if (text[start] == '{' || text[start] == '[')
            {
                var members = text[start] == '{' ? new Dictionary<string, Json>() : null;
                var items = new List<Json>();
                if (text[at] == '}' || text[at] == ']') at++;
                else do
                {
                    var first = Parse(text, ref at);
                    if (members == null) items.Add(first);
                    else { at++; members[(string)first] = Parse(text, ref at); }
                } while (text[at++] == ',');
                return new Json((object)members ?? items);
            }
            if (text[start] == '"')
            {
                var letters = new StringBuilder();
                for (char letter; (letter = text[at++]) != '"';)
                {
                    if (letter != '\\') letters.Append(letter);
                    else if ((letter = text[at++]) == 'u') letters.Append((char)Convert.ToInt32(text.Substring((at += 4) - 4, 4), 16));
                    else letters.Append(("\b\f\n\r\t" + letter)[("bfnrt" + letter).IndexOf(letter)]);
                }
                return new Json(letters.ToString());
            }
            at = text.IndexOfAny(new[] { ',', ']', '}' }, start);
            var word = text.Substring(start, at - start);
            if (word == "true" || word == "false") return new Json(word == "true");
            return new Json(word == "null" ? null : (object)double.Parse(word, Plain));
        }

        internal static string Write(object value)
        {
            if (value == null) return "null";
            if (value is Json) return Write(((Json)value).value);
            if (value is bool) return (bool)value ? "true" : "false";
            if (value is string || value is char || value is Enum)
            {
                var letters = new StringBuilder("\"");
                foreach (char letter in value.ToString())
                    letters.Append(letter < ' ' || letter == '"' || letter == '\\' ? "\\u" + ((int)letter).ToString("x4") : letter.ToString());
                return letters + "\"";
            }
            if (value is int) return ((int)value).ToString(Plain);
            if (value is IConvertible)
            {
                double number = Convert.ToDouble(value, Plain);
                return double.IsNaN(number) || double.IsInfinity(number) ? "null" : number.ToString("G17", Plain);
            }
            var parts = new List<string>();
            if (value is IDictionary)
                foreach (DictionaryEntry entry in (IDictionary)value) parts.Add(Write(entry.Key.ToString()) + ":" + Write(entry.Value));
            else if (value is IEnumerable)
            {
                foreach (var item in (IEnumerable)value) parts.Add(Write(item));
                return "[" + string.Join(",", parts) + "]";
            }
            else
                foreach (var property in value.GetType().GetProperties())
                    parts.Add("\"" + property.Name + "\":" + Write(property.GetValue(value, null)));
            return "{" + string.Join(",", parts) + "}";
        }
    }
}
